"use strict";
// Users' and models' text reaches the page only as text nodes, through `element`. Nothing here parses HTML.

const EXAMPLE = {
  question: "What does it cost to rent a kayak?",
  answer: "Kayaks can be rented from May to September [1]. A rental costs $12 an hour [1]. Life jackets are provided at no charge [2]. Dogs ride free.",
  evidence: "Kayaks can be rented from May to September. A kayak costs $18 an hour to rent.\n\nLife jackets are provided at no charge. Children under 12 must be with an adult.",
};
const facts = JSON.parse(document.body.dataset.facts);
const fields = document.forms.form.elements;
const $ = (id) => document.getElementById(id);
const isAsking = () => fields.mode.value === "ask";

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.flat(2).filter(Boolean));
  if (tag === "p") node.dir = "auto";
  return node;
}

// The request

function readEvidence(text) {
  if (!text.trim()) return undefined;
  if (/^\s*(\{|\[\s*["{\]])/.test(text)) {
    try {
      return JSON.parse(text);
    } catch (error) {
      throw new Error(`The evidence looks like JSON, but is not: ${error.message}`);
    }
  }
  return text.trim().split(/\n\s*\n|\n(?=[ \t]*\[[^\s\]]+\]:?\s)/).map((passage) => {
    const named = passage.trim().match(/^\[([^\s\]]+)\]:?\s+(.*)$/s);
    return named ? { id: named[1], text: named[2] } : passage;
  });
}

function keyIn(name, label) {
  const key = fields[name].value.trim();
  if (/[^ -~]/.test(key)) throw new Error(`The ${label} is wrong: it has a character that no key has.`);
  return key;
}

function troubleWith(response, reply) {
  if (response.headers.get("www-authenticate")?.includes('realm="guardrail"')) {
    return fields["own-key"].value.trim() ? "The gateway key is wrong." : "Enter the gateway key.";
  }
  if (response.status === 401 && facts.passesKey) {
    return fields["provider-key"].value.trim() ? "The provider says that the provider key is wrong." : "Enter the provider key.";
  }
  return `${response.status}: ${reply.error?.message ?? response.statusText}`;
}

async function call(route, body) {
  const headers = { "content-type": "application/json" };
  const [ownKey, providerKey] = [keyIn("own-key", "gateway key"), keyIn("provider-key", "provider key")];
  if (ownKey) headers["x-guardrail-key"] = ownKey;
  if (providerKey) headers.authorization = `Bearer ${providerKey}`;
  const response = await fetch(route, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The gateway could not be reached. Check that it is still running, and try again.");
  });
  const reply = await response.json().catch(() => ({})); // a proxy's error is a page
  if (!response.ok && reply.error?.code !== "blocked") throw new Error(troubleWith(response, reply));
  if (!Object.keys(reply).length) throw new Error("The reply was cut off, or did not come from the gateway. Try again.");
  return reply;
}

async function fetchResult() {
  const [question, evidence] = [fields.question.value, readEvidence(fields.evidence.value)];
  if (!isAsking()) return call("v1/check", { answer: fields.answer.value, question, evidence, include_draft: true });
  const messages = [{ role: "user", content: question }];
  return (await call("v1/chat/completions", { model: fields.model.value, messages, evidence })).guardrail;
}

async function listModels() {
  const listing = await call("v1/models").catch(() => ({})); // the name can still be typed
  $("models").replaceChildren(...(listing.data ?? []).map((model) => new Option(model.id)));
  if (listing.data?.length === 1) fields.model.value ||= listing.data[0].id;
}

async function listDocuments() {
  const draw = ({ name, passages }) => element("li", "", name, element("span", "quiet", ` · ${passages} passage${passages > 1 ? "s" : ""}`));
  try {
    const { data, total } = await call("v1/documents");
    $("document-list").replaceChildren(...data.map(draw), ...(total > data.length ? [element("li", "quiet", `and ${total - data.length} more`)] : []));
  } catch (error) {
    $("document-list").replaceChildren(element("li", "quiet", error.message));
  }
}

// The verdict

function showPassage(item, quote, button) {
  for (const each of document.querySelectorAll(".cite")) each.ariaPressed = each === button;
  const start = quote ? item.text.indexOf(quote) : -1;
  const mark = start >= 0 && element("mark", "", quote);
  const text = mark ? [item.text.slice(0, start), mark, item.text.slice(start + quote.length)] : item.text;
  const about = [item.title, item.url].filter(Boolean).join(" · ");
  const name = element("code", item.id.length > 16 ? "long" : "", `[${item.id}]`);
  const passage = element("div", "passage lit", name, about && element("p", "quiet", about), element("p", "text", text));
  $("source").replaceChildren(element("h2", "", "Cited passage"), passage);
  $("source").hidden = false;
  (mark || passage).scrollIntoView({ block: "nearest" });
}

function citeButton(result, id, quote) {
  const item = [...result.sources, ...(result.evidence ?? [])].find((each) => each.id === id);
  if (!item) return element("span", "quiet", `[${id}]`);
  const button = element("button", "cite", id);
  button.title = `Show the passage ${id}`;
  button.onclick = () => showPassage(item, quote, button);
  return button;
}

function drawAnswer(result) {
  const characters = [...result.answer]; // spans count code points, and strings count UTF-16 units
  const parts = [];
  let position = 0;
  for (const { span: [start, end], ids } of result.markers.filter((marker) => marker.ids.length)) {
    const quoteIn = (id) => result.citations.find((each) => each.id === id && each.span[0] <= start && start < each.span[1])?.quote;
    parts.push(characters.slice(position, start).join(""), ids.map((id) => citeButton(result, id, quoteIn(id))));
    position = end;
  }
  return element("p", "answer", parts, characters.slice(position).join("") || (!parts.length && element("span", "quiet", "(nothing)")));
}

// For each claim, its quote by source. `citations` has one for each released claim and source, in their order.
function quotesOf(result) {
  const left = [...result.citations];
  const next = (id) => (left[0]?.id === id ? left.shift().quote : "");
  return result.quotes ?? result.claims.map((claim) => Object.fromEntries(claim.cited_sources.map((id) => [id, claim.text && next(id)])));
}

function drawFindings(findings) {
  const draw = ({ rule, severity, message, help }) => element("li", severity, element("code", "", rule), message, help && element("p", "quiet", help));
  return findings.length && element("ul", "findings", findings.map(draw));
}

const fallsOn = (finding, claim) => finding.span[0] < claim.span[1] && claim.span[0] < finding.span[1];

// A plain marker becomes its button. Sources that are cited in any other way get theirs at the end.
function withButtons(text, ids, buttonFor) {
  const parts = text.split(/(\[[^[\]]+\])/);
  const isMarker = (part) => ids.some((id) => part === `[${id}]`);
  const others = ids.filter((id) => !parts.includes(`[${id}]`));
  return [...parts.map((part) => (isMarker(part) ? buttonFor(part.slice(1, -1)) : part)), ...others.map(buttonFor)];
}

function drawClaim(result, claim, quotes) {
  const findings = result.findings.filter((finding) => fallsOn(finding, claim));
  const severity = ["error", "warning"].find((level) => findings.some((finding) => finding.severity === level));
  const verdict = severity ?? (claim.cited_sources.length || claim.needs_citation ? "passed" : "neutral");
  const text = element(
    "p", "",
    !claim.text && element("span", "quiet", `Not released: ${claim.span[1] - claim.span[0]} characters `),
    withButtons(claim.text, claim.cited_sources, (id) => citeButton(result, id, quotes[id])),
    claim.support !== null && element("span", "score", `support ${claim.support.toFixed(2)}`),
  );
  const badge = element("span", "badge", { neutral: "no claim", error: "failed" }[verdict] ?? verdict);
  return element("li", `row ${verdict}`, badge, element("div", "", text, drawFindings(findings)));
}

function reasonFor(result) {
  if (result.status !== "refused") return result.refusal_reason;
  if (result.refusal_reason === "no evidence was supplied") return "There was no evidence to answer from.";
  return "No answer was found in the evidence, so nothing was blocked.";
}

function drawResult(result) {
  const general = result.findings.filter((finding) => !result.claims.some((claim) => fallsOn(finding, claim)));
  const claims = (result.status === "refused" ? [] : quotesOf(result)).map((quotes, place) => drawClaim(result, result.claims[place], quotes));
  return [
    element("div", "status", element("span", `badge solid ${result.status}`, result.status), element("span", "quiet", reasonFor(result))),
    drawFindings(general),
    element("h2", "", "What goes out"),
    drawAnswer(result),
    claims.length && element("h2", "", "Claims"),
    claims.length && element("ul", "claims", claims),
  ].filter(Boolean);
}

// The form

function arrange() {
  $("answer-field").hidden = isAsking();
  $("model-field").hidden = !(isAsking() && facts.hasUpstream);
  $("own-key-field").hidden = !facts.needsOwnKey;
  $("provider-key-field").hidden = !(isAsking() && facts.passesKey);
  fields.question.required = isAsking();
  fields.answer.required = !isAsking();
  fields.send.textContent = isAsking() ? "Ask" : "Check";
}

// While the example is shown, this has what the fields held before it.
let ownText = null;

// A field that the user has changed since is theirs, and stays as it is.
function removeExample() {
  for (const [name, text] of Object.entries(ownText ?? {})) {
    if (fields[name].value === EXAMPLE[name]) fields[name].value = text;
  }
  ownText = null;
  fields.example.textContent = "Fill in an example";
}

function toggleExample() {
  if (ownText) return removeExample();
  ownText = Object.fromEntries(Object.keys(EXAMPLE).map((name) => [name, fields[name].value]));
  for (const [name, text] of Object.entries(EXAMPLE)) fields[name].value = text;
  fields.example.textContent = Object.values(ownText).some(Boolean) ? "Put my text back" : "Remove the example";
}

async function submit(event) {
  event.preventDefault();
  fields.send.disabled = $("source").hidden = true;
  $("verdict").replaceChildren(element("p", "quiet", "Waiting for the verdict…"));
  try {
    $("verdict").replaceChildren(...drawResult(await fetchResult()));
  } catch (error) {
    $("verdict").replaceChildren(element("p", "trouble error", error.message));
  }
  fields.send.disabled = false;
}

const policy = Object.entries(facts.policy).map(([name, value]) => `${name} = ${value}`);
$("policy").textContent = [...policy, ...(facts.hasUpstream ? [] : ["no upstream, so answers are quoted from the evidence"])].join(" · ");
if (facts.hasCorpus) fields.evidence.placeholder = "Leave this empty to search the gateway's documents.";
$("form").onsubmit = submit;
$("modes").onchange = arrange;
fields.model.onfocus = listModels;
fields.example.onclick = toggleExample;
// Another question is not about kayaks, and the example's evidence would hide the gateway's documents from it.
fields.question.oninput = removeExample;
if (facts.hasCorpus) {
  $("documents").hidden = false;
  $("documents").open = !facts.needsOwnKey;
  fields["own-key"].onchange = listDocuments;
  listDocuments();
}
arrange();
