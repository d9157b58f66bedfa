// Labelling cases, and writing the suite out again with its labels.

const LABEL_KEYS = { g: "good", b: "bad" };
const STEP_KEYS = { j: 1, k: -1 };

// Kept in the browser, so that a reload loses nothing. A label is of one answer, whatever report shows it.
const storedAs = (c) => `guardrail label ${JSON.stringify([summary.suites[c.file], c.id, c.model, c.digest])}`;
const labelOf = (c) => c.relabelled ?? c.label;
const undone = [];
let chosen = null;
let isUnsaved = false;

try {
  if (localStorage.length) for (const c of cases) c.relabelled = Object.values(LABEL_KEYS).find((label) => label === localStorage.getItem(storedAs(c)));
} catch {
  // The browser keeps nothing for this page.
}

function relabel(c, label) {
  c.relabelled = label;
  try {
    if (label) localStorage.setItem(storedAs(c), label);
    else localStorage.removeItem(storedAs(c));
  } catch {
    isUnsaved = true;
  }
  document.querySelectorAll(".case").forEach(showLabel);
  countLabels();
}

function giveLabel(c, label) {
  undone.push([c, c.relabelled]);
  relabel(c, label);
}

function undoLabel() {
  if (!undone.length) return;
  const [c, label] = undone.pop();
  relabel(c, label);
  goTo(matching.indexOf(c));
}

function drawLabelButtons(c) {
  const button = (value, tone) => make(`button.${tone}`, value, { value, onclick: () => giveLabel(c, value) });
  return make("span.labels", [button("good", "passed"), button("bad", "error")], { role: "group", ariaLabel: "Label" });
}

function mistakeOf(c) {
  if (labelOf(c) === c.label) return c.mistake?.replace("-", " ");
  if (labelOf(c) === "bad") return ["grounded", "neutral"].includes(c.status) && "leak";
  return ["blocked", "trimmed"].includes(c.status) && "false block";
}

function showLabel(card) {
  for (const button of card.querySelectorAll(".labels button")) button.setAttribute("aria-pressed", button.value === labelOf(card.case));
  Object.assign(card.querySelector(".mistake"), { textContent: mistakeOf(card.case) || "", hidden: !mistakeOf(card.case) });
}

function countLabels() {
  const changed = cases.filter((c) => labelOf(c) !== c.label).length;
  const note = changed ? `, ${number(changed)} here. The figures count those once you run the download.` : "";
  byId("labelled").textContent = `${number(cases.filter(labelOf).length)} of ${number(cases.length)} labelled${note}`;
}

function choose(card) {
  chosen?.classList.remove("chosen");
  (chosen = card)?.classList.add("chosen");
}

function goTo(index) {
  if (!matching[index]) return;
  if (Math.floor(index / PAGE_SIZE) !== page) showPage(index / PAGE_SIZE);
  choose(byId("cases").children[index % PAGE_SIZE]);
  chosen.focus({ preventScroll: true });
  chosen.scrollIntoView();
}

function isInView(card) {
  const { top, bottom } = card.getBoundingClientRect();
  return top < byId("labelling").getBoundingClientRect().top - 40 && top < innerHeight && bottom > 100;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select") || !chosen) return;
  const key = event.key.toLowerCase();
  if (key === "u") return undoLabel();
  if (!(key in LABEL_KEYS || key in STEP_KEYS)) return;
  // A case that is out of sight is never labelled: the key only brings one into view.
  if (!isInView(chosen)) return goTo(matching.indexOf(([...byId("cases").children].find(isInView) ?? chosen).case));
  if (key in LABEL_KEYS && event.repeat) return;
  if (key in LABEL_KEYS) giveLabel(chosen.case, LABEL_KEYS[key]);
  goTo(matching.indexOf(chosen.case) + (STEP_KEYS[key] ?? 1));
}

function lineOf(c) {
  const evidence = c.evidence.slice(0, c.supplied).map(({ id, text, title, url }) => ({ id, text, title, url }));
  const tags = c.tags.length ? c.tags : undefined;
  const shown = { id: c.id, label: c.relabelled ?? c.given ?? undefined, model: c.model, tags, question: c.question, answer: c.answer, evidence };
  return `${JSON.stringify(shown).slice(0, -1)},${c.rest.slice(1)}\n`;
}

function download(file) {
  const href = URL.createObjectURL(new Blob(cases.filter((c) => c.file === file).map(lineOf), { type: "application/jsonl" }));
  make("a", [], { href, download: `${summary.suites[file].replace(/(\.labelled)?\.\w+$/, "")}.labelled.jsonl` }).click();
  isUnsaved = false;
}

// One file for each suite, since an ID is unique only within its own.
function drawDownloads() {
  const text = (name) => (summary.suites.length > 1 ? `Download ${name}` : "Download the labelled suite");
  byId("downloads").append(...summary.suites.map((name, file) => make("button", text(name), { onclick: () => download(file) })));
  countLabels();
}

document.addEventListener("keydown", onKey);
byId("cases").addEventListener("focusin", (event) => choose(event.target.closest(".case")));
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
