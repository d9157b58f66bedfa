// Leaks against false blocks, as the support threshold moves.

const PLOT = { width: 660, height: 330, left: 52, right: 24, top: 14, bottom: 42 };
const LABEL_GAP = 34;

function shape(tag, attributes, children = []) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...[children].flat(Infinity));
  return node;
}

// From 0 to the first round share that takes in `most`.
function axis(most, from, to) {
  const step = [0.01, 0.02, 0.05, 0.1, 0.2].find((each) => most <= 5 * each);
  const steps = Math.max(1, Math.ceil(most / step - 1e-9));
  return { ticks: Array.from({ length: steps + 1 }, (_, n) => n * step), at: (share) => from + ((to - from) * share) / (steps * step) };
}

function drawAxes(x, y) {
  const tick = (share) => `${Math.round(100 * share)}%`;
  const [middle, centre] = [(PLOT.left + PLOT.width - PLOT.right) / 2, (PLOT.top + y.at(0)) / 2];
  return [
    x.ticks.map((share) => [
      shape("line", { class: "grid", x1: x.at(share), x2: x.at(share), y1: PLOT.top, y2: y.at(0) }),
      shape("text", { x: x.at(share), y: y.at(0) + 17, "text-anchor": "middle" }, tick(share)),
    ]),
    y.ticks.map((share) => [
      shape("line", { class: "grid", x1: PLOT.left, x2: PLOT.width - PLOT.right, y1: y.at(share), y2: y.at(share) }),
      shape("text", { x: PLOT.left - 10, y: y.at(share) + 4, "text-anchor": "end" }, tick(share)),
    ]),
    shape("text", { x: middle, y: PLOT.height - 4, "text-anchor": "middle" }, "False blocks, of good answers"),
    shape("text", { transform: `translate(10 ${centre}) rotate(-90)`, "text-anchor": "middle" }, "Leaks, of bad answers"),
  ];
}

function drawSeries(policy, index, x, y, labelled) {
  const place = (point) => [x.at(point.false_blocks.share), y.at(point.leaks.share)];
  const tell = (name, point) => shape("title", {}, `${name}: ${shareOf(point.leaks)} leaks, ${shareOf(point.false_blocks)} false blocks`);
  const points = policy.curve.map((point) => {
    const [cx, cy] = place(point);
    const dot = shape("circle", { class: "point", cx, cy, r: 3 }, tell(`Threshold ${point.threshold}`, point));
    if (labelled.some(([atX, atY]) => Math.abs(atX - cx) < LABEL_GAP && Math.abs(atY - cy) < LABEL_GAP / 2)) return dot;
    labelled.push([cx, cy]);
    return [dot, shape("text", { x: Math.min(cx + 8, PLOT.width - 26), y: Math.max(cy - 7, 10) }, `${point.threshold}`)];
  });
  const [cx, cy] = place(policy);
  const [[x1, x2], [y1, y2]] = [policy.false_blocks.interval.map(x.at), policy.leaks.interval.map(y.at)];
  return shape("g", { class: `series-${index % 4}` }, [
    shape("line", { class: "whisker", x1, x2, y1: cy, y2: cy }),
    shape("line", { class: "whisker", x1: cx, x2: cx, y1, y2 }),
    shape("polyline", { points: policy.curve.map(place).join(" ") }),
    points,
    shape("circle", { class: "ran", cx, cy, r: 7 }, tell(`${policy.name}, as it ran`, policy)),
  ]);
}

function describeSeries(policy, index) {
  if (!policy.curve.length) return make("p", [policyName(index), make("span.quiet", " only as it ran")]);
  const how = policy.plotted === policy.options.support ? `with its ${policy.plotted} check` : `with support = "${policy.plotted}" ${policy.options.support === "judge" ? "in place of the judge" : "added"}`;
  const rows = policy.curve.map((point) => [`${point.threshold}`, withInterval(point.leaks), withInterval(point.false_blocks)]);
  const table = makeTable(["Threshold", "Leaks", "False blocks"], rows);
  return make("details", [make("summary", [policyName(index), make("span.quiet", ` ${how}`)]), table], { open: policies.length === 1 });
}

function drawPlot() {
  if (!policies.some((policy) => policy.curve.length) || !policies.every((policy) => policy.leaks.of && policy.false_blocks.of)) return;
  const title = "Leaks against false blocks, by support threshold";
  const key = make("p.quiet", ["Each dot is a value of ", make("code", "support_block_below"), ", and lower left is better. A ring is the policy as it ran, with its 95% intervals. ", make("code", "guardrail tune"), " picks a dot, and measures it on other cases."]);
  const frame = make("div");
  byId("plot").append(make("h2", title), make("div", [frame, make("aside", [key, policies.map(describeSeries)])]));
  byId("plot").hidden = false;
  // The plot is drawn at the width that it has, since scaling it down would shrink its text.
  const fit = () => frame.replaceChildren(drawFigure(title, frame.clientWidth));
  fit();
  addEventListener("resize", () => frame.clientWidth !== PLOT.width && fit());
}

function drawFigure(title, width) {
  PLOT.width = width;
  const most = (key) => Math.max(...policies.flatMap((policy) => [policy[key].interval[1], ...policy.curve.map((point) => point[key].share)]));
  const x = axis(most("false_blocks"), PLOT.left, PLOT.width - PLOT.right);
  const y = axis(most("leaks"), PLOT.height - PLOT.bottom, PLOT.top);
  const labelled = [];
  const series = policies.map((policy, index) => drawSeries(policy, index, x, y, labelled));
  return shape("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": title }, [drawAxes(x, y), series]);
}
