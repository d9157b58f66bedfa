-- For wrk, with one connection a thread, so that each reply is compared with the answer to its own request.
-- Arguments: a file in which lines of request and of answer alternate, the first number, how many requests each thread
-- sends, and how many of the file's are its own.

local threads = {}

function setup(thread)
  thread:set("place", #threads)
  table.insert(threads, thread)
end

function init(args)
  number, wanted = tonumber(args[2]) + place * tonumber(args[3]), tonumber(args[3])
  right, wrong, bodies, answers = 0, 0, {}, {}
  local lines, share = io.lines(args[1]), tonumber(args[4])
  for _ = 1, place * share * 2 do lines() end
  for body in lines do
    table.insert(bodies, body)
    table.insert(answers, (lines():gsub('\\"', "\1")))
    if #bodies == share then break end
  end
end

-- The number goes into each passage, so that no cache has seen it.
function request()
  local body = bodies[(right + wrong) % #bodies + 1]:gsub("@@", number + right + wrong)
  return wrk.format("POST", nil, { ["Content-Type"] = "application/json", Authorization = "Bearer none" }, body)
end

function response(status, _, body)
  local pieces = {}
  for piece in body:gsub('\\"', "\1"):gmatch('"content":"([^"]*)"') do table.insert(pieces, piece) end
  if status == 200 and table.concat(pieces) == answers[(right + wrong) % #answers + 1] then
    right = right + 1
  else
    wrong = wrong + 1
  end
  if right + wrong == wanted then
    io.write("thread ended\n")
    io.flush()
    wrk.thread:stop()
  end
end

function done(summary, latency)
  local right, wrong, errors = 0, 0, summary.errors
  for _, thread in ipairs(threads) do
    right, wrong = right + thread:get("right"), wrong + thread:get("wrong")
  end
  print(string.format(
    '{"right": %d, "wrong": %d, "errors": %d, "median": %f, "p99": %f}',
    right, wrong, errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000
  ))
end
