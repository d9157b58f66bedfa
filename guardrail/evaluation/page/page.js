"use strict";
// Text from a suite reaches the page only as text nodes, through `make`. Nothing here parses HTML.

const PAGE_SIZE = 25;
const MOST_GROUPS = 200;
const FILTERS = ["show", "status", "rule", "tag", "model"];
const SHARES = { grounded: "Grounded", refused: "Refused", blocked: "Blocked", coverage: "Coverage", valid_citations: "Valid citations" };
const MISTAKES = { leaks: "Leaks", false_blocks: "False blocks" };
const VIEWS = {
  unmet: ["Unmet expect", (c) => c.unmet],
  worse: ["Regressions", (c) => c.flip?.direction === "worse"],
  leak: ["Leaks", (c) => c.mistake === "leak"],
  "false-block": ["False blocks", (c) => c.mistake === "false-block"],
  better: ["Improvements", (c) => c.flip?.direction === "better"],
  flipped: ["Flipped", (c) => c.flip],
  warned: ["With warnings", (c) => c.findings.some((finding) => finding.severity === "warning")],
};

const byId = (id) => document.getElementById(id);
const load = (name) => [...document.querySelectorAll(`script[data-list=${name}]`)].flatMap((block) => JSON.parse(block.textContent));
const [summary] = load("summary");
const passages = load("passages");
const cases = load("cases").map(([result, detail, numbers]) => ({ ...result, ...detail, evidence: numbers.map((n) => passages[n]) }));
let matching = [];
let page = 0;

function make(spec, children = [], properties = {}) {
  const [tag, ...classes] = spec.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  for (const child of [children].flat(2)) if (child) node.append(child);
  return node;
}

const number = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share === 0 || share === 1 ? 100 * share : Math.min(Math.max(100 * share, 0.1), 99.9).toFixed(1)) + "%";
const shareOf = (rate) => (rate.of ? percent(rate.count / rate.of) : "–");
const interval = (rate) => rate.interval.map(percent).join(" to ");

// The summary

function drawHeader() {
  byId("scope").textContent = `${plural(summary.cases, "case")} in ${summary.suites.join(", ")}`;
  byId("verdict").textContent = summary.passed ? "Passed" : `Failed: ${summary.failures.join(", ")}`;
  byId("verdict").className = summary.passed ? "passed" : "error";
}

function drawTiles() {
  const tile = (title, rate, noun, isMistake) =>
    make(isMistake && rate.count ? "div.panel.error" : "div.panel", [
      make("h2", title),
      make("strong", shareOf(rate)),
      make("p", `${number(rate.count)} of ${plural(rate.of, noun)}`),
      isMistake && make("p", `95% interval ${interval(rate)}`),
    ]);
  const tiles = [
    tile("Grounded", summary.grounded, "case"),
    tile("Citation coverage", summary.coverage, "claim"),
    tile("Valid citations", summary.valid_citations, "citation"),
    summary.leaks.of && tile("Leaks", summary.leaks, "bad answer", true),
    summary.false_blocks.of && tile("False blocks", summary.false_blocks, "good answer", true),
  ];
  byId("tiles").append(...tiles.filter(Boolean));
}

function stack(parts, whole) {
  const pieces = parts.filter(([, count]) => count).map(([tone, count]) => {
    const piece = make(`i.${tone}`, [], { title: `${tone}: ${number(count)}` });
    piece.style.width = `${(100 * count) / whole}%`;
    return piece;
  });
  return make("span.stack", pieces);
}

const filterButton = (spec, children, filter, value) => make(`button.bare${spec}`, children, { onclick: () => filterBy(filter, value) });

function drawStatuses() {
  const present = Object.entries(summary.statuses).filter(([, count]) => count);
  const entry = ([status, count]) =>
    filterButton("", [make(`i.${status}`), make("b", number(count)), ` ${status} `, make("span.quiet", percent(count / summary.cases))], "status", status);
  byId("statuses").append(stack(present, summary.cases), make("div.legend", present.map(entry)));
}

function drawGate() {
  const line = (isMet, text) => make("li", [make(`span.badge.${isMet ? "passed" : "error"}`, isMet ? "met" : "missed"), text]);
  const { baseline, failed, with_expect: expected } = summary;
  const flips = (direction) => `${number(baseline.flipped.filter((flip) => flip.direction === direction).length)} ${direction}`;
  const lines = [
    expected && line(!failed, `expect: ${number(expected - failed)} of ${plural(expected, "case")} as expected`),
    ...summary.thresholds.map((threshold) => line(threshold.met, threshold.text)),
    baseline && line(!baseline.regressions, `baseline: ${["worse", "better", "changed"].map(flips).join(", ")}, ${number(baseline.added.length)} new`),
    baseline?.missing.length &&
      make("li", make("details", [make("summary", `${plural(baseline.missing.length, "case")} of the baseline did not run`), make("p", baseline.missing.join(", "))])),
  ].filter(Boolean);
  byId("gate").append(make("ul", lines.length ? lines : make("li.quiet", "No expect, threshold or baseline gates this run.")));
}

function drawRules() {
  const rules = Object.entries(summary.findings);
  const most = Math.max(...rules.map(([, found]) => found.errors + found.warnings));
  for (const [rule, { errors, warnings, cases: affected }] of rules) {
    const parts = [make("span", rule), stack([["error", errors], ["warning", warnings]], most), make("b", number(errors + warnings))];
    const bar = filterButton(".bar", parts, "rule", rule);
    bar.title = `${summary.meanings[rule]}: ${plural(errors, "error")} and ${plural(warnings, "warning")} in ${plural(affected, "case")}`;
    byId("rules").append(bar);
  }
  const key = [make("span", [make("i.error"), "errors"]), make("span", [make("i.warning"), "warnings"])];
  byId("rules").append(rules.length ? make("div.legend", key) : make("p.quiet", "No rule found anything."));
}

function drawTable(title, header, rows) {
  const cells = (tag, row) => make("tr", row.map((cell) => make(tag, cell)));
  const table = make("table", [cells("th", header), rows.map((row) => cells("td", row))]);
  byId("tables").append(make("details.panel", [make("summary", make("h2", title)), make("div.scroll", table)], { open: rows.length <= 8 }));
}

const withInterval = (rate) => (rate.of ? [`${number(rate.count)}/${number(rate.of)} = ${shareOf(rate)} `, make("small", `(${interval(rate)})`)] : "–");

function drawGroups() {
  const mistakes = Object.keys(MISTAKES).filter((key) => summary[key].of);
  const groups = ["tag", "model"].flatMap((kind) =>
    Object.entries(summary[`by_${kind}`]).sort(([, a], [, b]) => b.cases - a.cases).slice(0, MOST_GROUPS).map((group) => [kind, ...group]));
  const rows = groups.map(([kind, name, figures]) => [
    filterButton("", [make("span.quiet", `${kind} `), name], kind, name),
    number(figures.cases),
    ...Object.keys(SHARES).map((key) => shareOf(figures[key])),
    ...mistakes.map((key) => withInterval(figures[key])),
  ]);
  const all = Object.keys(summary.by_tag).length + Object.keys(summary.by_model).length;
  const title = "By tag and model" + (all > rows.length ? `: the ${rows.length} largest of ${number(all)}` : "");
  if (rows.length) drawTable(title, ["", "Cases", ...Object.values(SHARES), ...mistakes.map((key) => MISTAKES[key])], rows);
}

function drawClaimFigures() {
  const rows = Object.entries(summary.claims).map(([kind, found]) => [kind, number(found.claims), withInterval(found.precision), withInterval(found.recall)]);
  if (rows.length) drawTable("Labelled claims", ["", "Labelled", "Precision (95% interval)", "Recall (95% interval)"], rows);
}

// One case

function drawAnswer(c) {
  const characters = [...c.answer]; // spans count code points, and strings count UTF-16 units
  const severities = new Array(characters.length).fill("");
  for (const severity of ["warning", "error"]) {
    for (const finding of c.findings) if (finding.severity === severity) severities.fill(severity, ...finding.span);
  }
  const runs = (start, end, isClaim) => {
    const nodes = [];
    for (let from = start, to = start; from < end; from = to) {
      while (to < end && severities[to] === severities[from]) to++;
      const text = characters.slice(from, to).join("");
      const isWholeClaim = isClaim && from === start && to === end;
      nodes.push(severities[from] && !isWholeClaim ? make(`span.fault.${severities[from]}`, text) : text);
    }
    return nodes;
  };
  const parts = [];
  let position = 0;
  for (const claim of c.claims) {
    const [start, end] = [Math.max(position, claim.span[0]), Math.max(position, claim.span[1])];
    const score = claim.support !== undefined && make("span.score", `support ${claim.support.toFixed(2)}`);
    const node = make(`span.claim.${claim.verdict}`, [runs(start, end, true), score], { claim });
    if (claim.verdict !== "exempt") node.title = claim.verdict + (claim.backing ? `; best evidence: ${claim.backing}` : "");
    if (claim.cites.length) node.tabIndex = 0;
    parts.push(...runs(position, start, false), node);
    position = end;
  }
  const answer = [parts, runs(position, characters.length, false)];
  return make("p.answer", c.answer.trim() ? answer : make("span.quiet", "(blank)"), { dir: "auto" });
}

function drawFinding(finding) {
  const notes = [finding.help, finding.fix !== undefined && `fix: “${finding.fix}”`, finding.reference].filter(Boolean);
  const rule = make("code", finding.rule + (finding.severity === "warning" ? " (warning)" : ""));
  return make(`li.${finding.severity}`, [rule, finding.message, notes.length && make("p.quiet", notes.join(" · "))]);
}

function drawPassage(item, backings = []) {
  const found = backings.map((backing) => [item.text.indexOf(backing), backing.length]).filter(([start]) => start >= 0);
  const parts = [];
  let position = 0;
  for (const [start, length] of found.sort(([a], [b]) => a - b)) {
    if (start < position) continue;
    parts.push(item.text.slice(position, start), make("mark", item.text.slice(start, start + length), { title: "the best evidence for a claim" }));
    position = start + length;
  }
  const source = [item.title, item.url].filter(Boolean).join(" · ");
  const text = item.text.trim() ? [parts, item.text.slice(position)] : make("span.quiet", "(no text)");
  return make("div.passage", [make(item.id.length > 16 ? "code.long" : "code", `[${item.id}]`), source && make("p.quiet", source), make("p.text", text, { dir: "auto" })], { item });
}

function drawEvidence(c) {
  const cited = new Set(c.claims.flatMap((claim) => claim.cites));
  const backings = [...new Set(c.claims.map((claim) => claim.backing).filter(Boolean))];
  const shown = c.evidence.filter((item) => cited.has(item.id)).map((item) => drawPassage(item, backings));
  const others = c.evidence.filter((item) => !cited.has(item.id));
  const rest = make("details", make("summary", `${plural(others.length, "passage")} not cited`));
  const fill = () => rest.children.length === 1 && rest.append(make("div.passages", others.map((item) => drawPassage(item))));
  rest.ontoggle = fill;
  if (!shown.length && others.length <= 5) {
    rest.open = true;
    fill();
  }
  const heading = make("h4", shown.length ? "Cited evidence" : "Evidence");
  return make("div.evidence", [heading, make("div.passages", shown), others.length && rest, !c.evidence.length && make("p.quiet", "None was supplied.")]);
}

function drawCase(c) {
  const badges = [
    c.unmet && make("span.badge.solid.error", "unmet expect"),
    c.mistake && make("span.badge.solid.error", c.mistake.replace("-", " ")),
    c.flip && make(`span.badge.solid.${c.flip.direction}`, c.flip.direction),
  ];
  const about = [c.label && `labelled ${c.label}`, ...c.tags, c.model, c.suite].filter(Boolean).join(" · ");
  const head = make("div.head", [
    make("div.title", [make(`span.badge.${c.status}`, c.status), make("h3", c.id), badges, make("span.quiet", about)]),
    c.question && make("p.question", c.question, { dir: "auto" }),
    (c.unmet ?? []).map((text) => make("p.note.error", text)),
    c.flip && make(`p.note.${c.flip.direction}`, `Against the baseline: ${c.flip.text}`),
  ]);
  const answer = make("div", [make("h4", "Answer"), drawAnswer(c), c.findings.length && make("ul.findings", c.findings.map(drawFinding))]);
  const card = make("article.panel.case", [head, make("div.sides", [answer, drawEvidence(c)])]);
  for (const type of ["mouseover", "focusin", "mouseleave"]) card.addEventListener(type, (event) => lightSources(card, event.target));
  return card;
}

function lightSources(card, target) {
  const cites = target.closest(".claim")?.claim.cites ?? [];
  for (const passage of card.querySelectorAll(".passage")) passage.classList.toggle("lit", cites.includes(passage.item.id));
}

// Filters and pages. Only one page of cases is ever in the document.

function fillFilters() {
  const fill = (id, all, options) => {
    byId(id).append(new Option(all, ""));
    for (const [value, text = value] of options) byId(id).append(new Option(text, value));
    byId(id).hidden = !options.length;
  };
  const names = (object) => Object.keys(object).map((name) => [name]);
  const views = Object.entries(VIEWS).map(([value, [text, test]]) => [value, text, cases.filter(test).length]);
  fill("show", "All cases", views.filter(([, , count]) => count).map(([value, text, count]) => [value, `${text} (${number(count)})`]));
  fill("status", "Any status", names(summary.statuses).filter(([status]) => summary.statuses[status]));
  fill("rule", "Any rule", names(summary.findings));
  fill("tag", "Any tag", names(summary.by_tag));
  fill("model", "Any model", names(summary.by_model));
}

function mentions(c, phrase) {
  c.searched ??= [c.id, c.question, c.answer, c.model, ...c.tags, ...c.findings.flatMap((f) => [f.rule, f.message])].join("\n").toLowerCase();
  return c.searched.includes(phrase) || c.evidence.some((item) => (item.searched ??= [item.id, item.title, item.url, item.text].join("\n").toLowerCase()).includes(phrase));
}

function applyFilters() {
  const [show, status, rule, tag, model] = FILTERS.map((id) => byId(id).value);
  const phrase = byId("search").value.trim().toLowerCase();
  for (const id of FILTERS) byId(id).classList.toggle("active", byId(id).value !== "");
  matching = cases.filter((c) =>
    (!show || VIEWS[show][1](c)) && (!status || c.status === status) && (!tag || c.tags.includes(tag)) && (!model || c.model === model) &&
    (!rule || c.findings.some((finding) => finding.rule === rule)) && (!phrase || mentions(c, phrase)));
  showPage(0);
}

function filterBy(id, value) {
  byId(id).value = byId(id).value === value ? "" : value;
  applyFilters();
  byId("above").scrollIntoView();
}

function showPage(wanted) {
  const pages = Math.max(1, Math.ceil(matching.length / PAGE_SIZE));
  page = Math.min(Math.max(0, Math.trunc(wanted) || 0), pages - 1);
  const shown = matching.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  byId("cases").replaceChildren(...(shown.length ? shown.map(drawCase) : [make("p.panel.quiet", "No case matches.")]));
  const range = pages > 1 ? `, ${number(page * PAGE_SIZE + 1)} to ${number(page * PAGE_SIZE + shown.length)} shown` : "";
  byId("count").textContent = `${number(matching.length)} of ${plural(cases.length, "case")}${range}`;
  Object.assign(byId("page"), { value: page + 1, max: pages });
  byId("last").textContent = number(pages);
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
  byId("pages").hidden = pages === 1;
}

function turnTo(wanted) {
  showPage(wanted);
  byId("above").scrollIntoView();
}

const urgency = (c) => (c.unmet || c.flip?.direction === "worse" ? 0 : c.mistake ? 1 : c.flip ? 2 : 3);
cases.sort((a, b) => urgency(a) - urgency(b));
for (const draw of [drawHeader, drawTiles, drawStatuses, drawGate, drawRules, drawGroups, drawClaimFigures, fillFilters, applyFilters]) draw();

byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("filters").onreset = (event) => {
  event.preventDefault();
  for (const id of [...FILTERS, "search"]) byId(id).value = "";
  applyFilters();
};
byId("previous").onclick = () => turnTo(page - 1);
byId("next").onclick = () => turnTo(page + 1);
byId("page").onchange = () => turnTo(byId("page").valueAsNumber - 1);
