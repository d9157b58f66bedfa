// Filters and pages. Only one page of cases is ever in the document.

const PAGE_SIZE = 25;
const FILTERS = ["show", "status", "rule", "tag", "model"];
const VIEWS = {
  unmet: ["Unmet expect", (c) => c.unmet],
  worse: ["Regressions", (c) => c.flip?.direction === "worse"],
  leak: ["Leaks", (c) => mistakeOf(c) === "leak"],
  "false-block": ["False blocks", (c) => mistakeOf(c) === "false-block"],
  "over-refusal": ["Over-refusals", (c) => c.over_refusal],
  differing: ["Policies differ", (c) => c.verdicts],
  better: ["Improvements", (c) => c.flip?.direction === "better"],
  flipped: ["Flipped", (c) => c.flip],
  attached: ["With attached citations", (c) => c.claims.some((claim) => claim.attached)],
  unlabelled: ["Not labelled", (c) => !labelOf(c)],
  warned: ["With warnings", (c) => c.findings.some((finding) => finding.severity === "warning")],
};

let matching = [];
let page = 0;

function fillFilters() {
  const fill = (id, all, options) => {
    byId(id).append(new Option(all, ""));
    for (const [value, text = value] of options) byId(id).append(new Option(text, value));
    byId(id).hidden = !options.length;
  };
  const names = (object) => Object.keys(object).map((name) => [name]);
  fill("show", "All cases", names(VIEWS));
  countViews();
  fill("status", "Any status", names(summary.statuses).filter(([status]) => summary.statuses[status]));
  fill("rule", "Any rule", names(summary.findings));
  fill("tag", "Any tag", names(summary.by_tag));
  fill("model", "Any model", names(summary.by_model));
}

function countViews() {
  for (const option of [...byId("show").options].slice(1)) {
    const [text, test] = VIEWS[option.value];
    const count = cases.filter(test).length;
    option.text = `${text} (${number(count)})`;
    option.hidden = option.disabled = !count && !option.selected;
  }
}

function mentions(c, phrase) {
  c.searched ??= [c.id, c.question, c.answer, c.model, ...c.tags, ...c.findings.flatMap((f) => [f.rule, f.message])].join("\n").toLowerCase();
  return c.searched.includes(phrase) || c.evidence.some((item) => (item.searched ??= [item.id, item.title, item.url, item.text].join("\n").toLowerCase()).includes(phrase));
}

function findMatching() {
  const [show, status, rule, tag, model] = FILTERS.map((id) => byId(id).value);
  const phrase = byId("search").value.trim().toLowerCase();
  return byUrgency.filter((c) =>
    (!show || VIEWS[show][1](c)) && (!status || c.status === status) && (!tag || c.tags.includes(tag)) && (!model || c.model === model) &&
    (!rule || c.findings.some((finding) => finding.rule === rule)) && (!phrase || mentions(c, phrase)));
}

function applyFilters(wanted = 0) {
  for (const id of FILTERS) byId(id).classList.toggle("active", byId(id).value !== "");
  matching = findMatching();
  showPage(wanted);
}

// A label may take a case into the list or out of it. The reader stays where they were.
function refilter() {
  const found = findMatching();
  if (found.length === matching.length && found.every((c, n) => c === matching[n])) return;
  const [current, place] = [chosen?.case, matching.indexOf(chosen?.case)];
  matching = found;
  const index = found.includes(current) ? found.indexOf(current) : Math.max(0, Math.min(place, found.length - 1));
  showPage(index / PAGE_SIZE);
  choose(byId("cases").querySelectorAll(".case")[index % PAGE_SIZE]);
}

// The filters and the page stand in the address, so that a reload keeps them.
function saveView() {
  const view = [...[...FILTERS, "search"].map((id) => [id, byId(id).value]), ["page", page ? page + 1 : ""]];
  const fragment = `${new URLSearchParams(view.filter(([, value]) => value))}`;
  try {
    if (fragment !== location.hash.slice(1)) history.replaceState(null, "", `#${fragment}`);
  } catch {
    // A sandboxed frame has no history.
  }
}

function restoreView() {
  const view = new URLSearchParams(location.hash.slice(1));
  for (const id of [...FILTERS, "search"]) byId(id).value = view.get(id) ?? "";
  for (const id of FILTERS) if (byId(id).selectedIndex < 0) byId(id).value = "";
  countViews();
  applyFilters(view.get("page") - 1);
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
  choose(byId("cases").querySelector(".case"));
  saveView();
}

function turnTo(wanted) {
  showPage(wanted);
  byId("above").scrollIntoView();
}

const urgency = (c) => (c.unmet || c.flip?.direction === "worse" ? 0 : c.mistake || c.over_refusal ? 1 : c.flip || c.verdicts ? 2 : 3);
const byUrgency = [...cases].sort((a, b) => urgency(a) - urgency(b));
for (const draw of [drawHeader, drawTiles, drawStatuses, drawGate, drawRules, drawComparison, drawPlot, drawGroups, drawTiers, drawClaimFigures, drawDownloads, fillFilters, restoreView]) draw();

byId("filters").oninput = () => applyFilters();
addEventListener("hashchange", restoreView);
// A filter that is picked with the mouse gives the keys back for labelling.
let isByPointer = false;
byId("filters").addEventListener("pointerdown", () => (isByPointer = true));
byId("filters").addEventListener("keydown", (event) => {
  isByPointer = false;
  if (event.key === "Enter" && event.target === byId("search")) goTo(page * PAGE_SIZE);
});
byId("filters").addEventListener("change", (event) => isByPointer && event.target.matches("select") && event.target.blur());
byId("filters").onsubmit = (event) => event.preventDefault();
byId("filters").onreset = (event) => {
  event.preventDefault();
  for (const id of [...FILTERS, "search"]) byId(id).value = "";
  applyFilters();
};
byId("previous").onclick = () => turnTo(page - 1);
byId("next").onclick = () => turnTo(page + 1);
byId("page").onchange = () => turnTo(byId("page").valueAsNumber - 1);
