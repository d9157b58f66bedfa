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
  return text.trim().split(/\n\s*\n/).map((passage) => {
    const named = passage.trim().match(/^\[([^\s\]]+)\]\s+(.*)$/s);
    return named ? { id: named[1], text: named[2] } : passage;
  });
}

async function call(route, body) {
  const headers = { "content-type": "application/json" };
  if (fields["own-key"].value) headers["x-guardrail-key"] = fields["own-key"].value.trim();
  if (fields["provider-key"].value) headers.authorization = `Bearer ${fields["provider-key"].value.trim()}`;
  const response = await fetch(route, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  const reply = await response.json().catch(() => ({})); // a proxy's error is a page
  if (!response.ok && !reply.guardrail) throw new Error(`${response.status}: ${reply.error?.message ?? response.statusText}`);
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

function drawResult(result) {
  const general = result.findings.filter((finding) => !result.claims.some((claim) => fallsOn(finding, claim)));
  const claims = quotesOf(result).map((quotes, place) => drawClaim(result, result.claims[place], quotes));
  return [
    element("div", "status", element("span", `badge solid ${result.status}`, result.status), element("span", "quiet", result.refusal_reason)),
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
fields.example.onclick = () => Object.entries(EXAMPLE).forEach(([name, text]) => (fields[name].value = text));
arrange();
