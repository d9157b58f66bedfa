// The figures above the cases.

const MOST_GROUPS = 200;
const SHARES = { grounded: "Grounded", refused: "Refused", blocked: "Blocked", coverage: "Coverage", valid_citations: "Valid citations" };
const MISTAKES = { leaks: "Leaks", false_blocks: "False blocks", over_refusals: "Over-refusals" };

function drawHeader() {
  const skipped = summary.skipped ? `, without ${plural(summary.skipped, "bad row")}` : "";
  byId("scope").textContent = `${plural(summary.cases, "case")} in ${summary.suites.join(", ")}${skipped}`;
  byId("policy").append("Policy ", make("b", policies[0].name), ": ", make("code", policies[0].text));
  const checks = Object.entries(summary.checked_by).map(([kind, count]) => `${kind === "judge" ? `the judge ${summary.judge_model ?? ""}`.trim() : kind} on ${plural(count, "case")}`);
  const usage = summary.judge_usage;
  byId("checks").textContent = `Checked by ${checks.join(", and by ")}${usage ? `. The judge read ${plural(usage.input_tokens, "token")} and wrote ${number(usage.output_tokens)}` : ""}.`;
  const isGated = summary.with_expect || summary.thresholds.length || summary.baseline;
  const [text, tone] = !summary.passed ? [`Failed: ${summary.failures.join(", ")}`, "error"] : isGated ? ["Passed", "passed"] : ["Measured only", "neutral"];
  Object.assign(byId("verdict"), { textContent: text, className: tone });
  byId("notices").append(...(summary.notices ?? []).map((notice) => make("p.warning", notice)));
}

// As the report works it out, with Wilson's interval, but from the labels as they are now.
function mistakeRate(label) {
  const labelled = cases.filter((c) => labelOf(c) === label);
  const [count, of, z] = [labelled.filter(mistakeOf).length, labelled.length, 1.959964];
  const [middle, half] = [count + z ** 2 / 2, z * Math.sqrt((count * (of - count)) / of + z ** 2 / 4)].map((part) => part / (of + z ** 2));
  return { count, of, interval: [count ? middle - half : 0, count < of ? middle + half : 1] };
}

function drawTiles() {
  const [leaks, falseBlocks] = ["bad", "good"].map(mistakeRate);
  const tile = (title, rate, noun, isMistake) =>
    make(isMistake && rate.count ? "div.panel.error" : "div.panel", [
      make("h2", title),
      make("strong", shareOf(rate)),
      make("p", `${number(rate.count)} of ${plural(rate.of, noun)}`),
      isMistake && make("p", `95%: ${interval(rate)}`, { title: "The 95% interval" }),
    ]);
  const tiles = [
    tile("Grounded", summary.grounded, "case"),
    tile("Citation coverage", summary.coverage, "claim"),
    tile("Valid citations", summary.valid_citations, "citation"),
    leaks.of && tile("Leaks", leaks, "bad answer", true),
    falseBlocks.of && tile("False blocks", falseBlocks, "good answer", true),
    summary.over_refusals.of && tile("Over-refusals", summary.over_refusals, "question", true),
  ];
  byId("tiles").replaceChildren(...tiles.filter(Boolean));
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

function makeTable(header, rows) {
  const cell = (tag, content, column) => {
    const node = make(tag, make("span", content));
    node.dataset.column = header[column]; // a phone shows it beside the value
    return node;
  };
  const cells = (tag, row) => make("tr", row.map((content, column) => cell(tag, content, column)));
  return make("div.scroll", make("table", [cells("th", header), rows.map((row) => cells("td", row))]));
}

function drawTable(title, header, rows) {
  byId("tables").append(make("details.panel", [make("summary", make("h2", title)), makeTable(header, rows)], { open: rows.length <= 8 }));
}

const withInterval = (rate) => (rate.of ? [`${number(rate.count)}/${number(rate.of)} = ${shareOf(rate)} `, make("small", `(${interval(rate)})`)] : "–");

// Over-refusals are the model's doing, and take a column only where there are some.
const mistakes = Object.keys(MISTAKES).filter((key) => summary[key][key === "over_refusals" ? "count" : "of"]);
const policyName = (index) => make(`span.policy.series-${index % 4}`, [make("i"), make("b", policies[index].name)]);

function drawComparison() {
  if (!summary.compared) return;
  const rows = policies.map((policy, index) => [
    [policyName(index), make("p", make("code.quiet", policy.text))],
    shareOf(policy.grounded),
    shareOf(policy.blocked),
    ...mistakes.map((key) => withInterval(policy[key])),
    index ? `${number(policy.better)} better, ${number(policy.worse)} worse` : "–",
  ]);
  const header = ["", "Grounded", "Blocked", ...mistakes.map((key) => `${MISTAKES[key]} (95% interval)`), "Against the first"];
  const { differing } = summary.compared;
  const link = differing ? filterButton(".link", `Show the ${plural(differing, "case")} on which they differ`, "show", "differing") : make("p.quiet", "They agree on every case.");
  byId("compared").append(make("h2", "Policies side by side"), makeTable(header, rows), link);
  byId("compared").hidden = false;
}

function drawGroups() {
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

function drawTiers() {
  for (const { name, tiers } of policies.filter((policy) => policy.tiers)) {
    const rows = tiers.map((tier) => [tier.name, number(tier.reached.count), shareOf(tier.reached)]);
    drawTable(`Claims that reached each tier of ${name}`, ["", "Claims", "Share"], rows);
  }
}

function drawClaimFigures() {
  const rows = Object.entries(summary.claims).map(([kind, found]) => [kind, number(found.claims), withInterval(found.precision), withInterval(found.recall)]);
  if (rows.length) drawTable("Labelled claims", ["", "Labelled", "Precision (95% interval)", "Recall (95% interval)"], rows);
}
