// Labelling cases, and writing the suite out again with its labels.

const NO_LABEL = "none";
const LABEL_KEYS = { g: "good", b: "bad", x: NO_LABEL };
const STEP_KEYS = { j: 1, k: -1 };

// Labels are kept in the browser, so that a reload loses nothing and every tab has the same ones.
const storedAs = (c) => `guardrail label ${JSON.stringify([c.id, c.model, c.content])}`;
const ownLabel = (c) => (c.relabelled === NO_LABEL ? undefined : (c.relabelled ?? c.given ?? undefined));
// A label that follows from an expect or from labelled claims can be overridden, but not removed.
const labelOf = (c) => ownLabel(c) ?? (c.given ? undefined : c.label);
const undone = [];
let chosen = null;
let isUnsaved = false;

function readLabels() {
  try {
    for (const c of cases) {
      const stored = c.isUnstored ? c.relabelled : localStorage.getItem(storedAs(c));
      c.relabelled = Object.values(LABEL_KEYS).find((label) => label === stored);
    }
  } catch {
    // The browser keeps nothing for this page.
  }
}

function relabel(c, label) {
  c.relabelled = label;
  try {
    if (label) localStorage.setItem(storedAs(c), label);
    else localStorage.removeItem(storedAs(c));
    c.isUnstored = false;
  } catch {
    c.isUnstored = isUnsaved = true;
  }
  showLabels();
}

function showLabels() {
  document.querySelectorAll(".case").forEach(showLabel);
  for (const draw of [countLabels, drawTiles, countViews, refilter]) draw();
}

function giveLabel(c, label) {
  undone.push([c, c.relabelled]);
  relabel(c, label === NO_LABEL && !c.given ? undefined : label);
}

function undoLabel() {
  if (!undone.length) return;
  const [c, label] = undone.pop();
  relabel(c, label);
  goTo(matching.indexOf(c));
}

function drawLabelButtons(c) {
  const button = (value, tone) => make(`button.${tone}`, value, { value, onclick: () => giveLabel(c, ownLabel(c) === value ? NO_LABEL : value) });
  return make("span.labels", [button("good", "passed"), button("bad", "error")], { role: "group", ariaLabel: "Label" });
}

function mistakeOf(c) {
  if (labelOf(c) === c.label) return c.mistake;
  if (labelOf(c) === "bad") return ["grounded", "neutral"].includes(c.status) && "leak";
  return labelOf(c) === "good" && ["blocked", "trimmed"].includes(c.status) && "false-block";
}

function showLabel(card) {
  for (const button of card.querySelectorAll(".labels button")) button.setAttribute("aria-pressed", button.value === labelOf(card.case));
  Object.assign(card.querySelector(".mistake"), { textContent: (mistakeOf(card.case) || "").replace("-", " "), hidden: !mistakeOf(card.case) });
}

function countLabels() {
  const changed = cases.filter((c) => labelOf(c) !== c.label).length;
  const note = changed ? [`, ${number(changed)} here`, make("span.hint", ". Tables and the plot count those once you run the download.")] : [];
  byId("labelled").replaceChildren(`${number(cases.filter(labelOf).length)} of ${number(cases.length)} labelled`, ...note);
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
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const key = event.key.toLowerCase();
  if (key === "u") return undoLabel();
  if (key === "d" && !event.repeat) return summary.suites.length > 1 ? byId("downloads").firstChild.focus() : download(0);
  if (!chosen || !(key in LABEL_KEYS || key in STEP_KEYS)) return;
  // A case that is out of sight is never labelled: the key only brings one into view.
  if (!isInView(chosen)) return goTo(matching.indexOf(([...byId("cases").children].find(isInView) ?? chosen).case));
  if (key in LABEL_KEYS && event.repeat) return;
  // The next case is found first, since a label may take this one out of the list.
  const next = matching[matching.indexOf(chosen.case) + (STEP_KEYS[key] ?? 1)];
  if (key in LABEL_KEYS) giveLabel(chosen.case, LABEL_KEYS[key]);
  goTo(matching.indexOf(next));
}

// `more` is JSON text, since parsing it would round a long number.
const withMore = (object, more = "{}") => JSON.stringify(object).slice(0, -1) + (more === "{}" ? "}" : `,${more.slice(1)}`);

function lineOf(c) {
  const evidence = c.evidence.slice(0, c.supplied).map(({ id, text, title, url }, n) => withMore({ id, text, title, url }, c.extras[n]));
  const shown = { id: c.id, label: ownLabel(c), model: c.model, tags: c.tags.length ? c.tags : undefined, question: c.question, answer: c.answer };
  return `${withMore(shown, `{"evidence":[${evidence}],${c.rest.slice(1)}`)}\n`;
}

function download(file) {
  readLabels(); // a tab in the background may not have heard of the others' labels
  const href = URL.createObjectURL(new Blob(cases.filter((c) => c.file === file).map(lineOf), { type: "application/jsonl" }));
  make("a", [], { href, download: `${summary.suites[file].replace(/(\.labelled)?\.\w+$/, "")}.labelled.jsonl` }).click();
  isUnsaved = false;
}

// One file for each suite, since an ID is unique only within its own.
function drawDownloads() {
  const text = (name) => (summary.suites.length > 1 ? `Download ${name}` : "Download labelled suite");
  byId("downloads").append(...summary.suites.map((name, file) => make("button", text(name), { onclick: () => download(file) })));
  countLabels();
}

readLabels();
for (const type of ["storage", "focus"]) {
  addEventListener(type, () => {
    readLabels();
    showLabels();
  });
}
document.addEventListener("keydown", onKey);
byId("cases").addEventListener("focusin", (event) => choose(event.target.closest(".case")));
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
