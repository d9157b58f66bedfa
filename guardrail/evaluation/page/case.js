// One case: its answer beside its evidence.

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
    const attached = claim.attached && make("span.attached", `${claim.cites.map((id) => `[${id}]`).join("")} attached`);
    const node = make(`span.claim.${claim.verdict}`, [runs(start, end, true), attached, score], { claim });
    if (claim.verdict !== "exempt") node.title = [claim.verdict, ...claim.quotes.map(([id, quote]) => `[${id}] ${quote}`)].join("\n");
    if (claim.cites.length) node.tabIndex = 0;
    parts.push(...runs(position, start, false), node);
    position = end;
  }
  const answer = [parts, runs(position, characters.length, false)];
  return make("p.answer", c.answer.trim() ? answer : make("span.quiet", "(blank)"), { dir: "auto" });
}

// The sentence that a finding is in, with the words at fault marked. One about the whole answer has none.
function drawSentence(characters, claims, [from, to]) {
  const touched = claims.filter(({ span: [start, end] }) => start < Math.max(to, from + 1) && from < end);
  if (touched.length > 1 || (!touched.length && from === to)) return null;
  const [start, end] = [Math.min(from, touched[0]?.span[0] ?? from), Math.max(to, touched[0]?.span[1] ?? to)];
  const text = (left, right) => characters.slice(left, right).join("");
  const isWhole = start === from && end === to;
  return make("p.sentence", isWhole ? text(start, end) : [text(start, from), make("b", text(from, to)), text(to, end)], { dir: "auto" });
}

function drawFindings(c, { claims, findings }) {
  const characters = [...c.answer];
  return findings.length && make("ul.findings", findings.map((finding) => drawFinding(finding, drawSentence(characters, claims, finding.span))));
}

// Where the policies do not find the same, each has its own list.
function drawFindingsByPolicy(c) {
  if (!c.others.length) return drawFindings(c, c);
  return [c, ...c.others].map((run, index) =>
    make("div.found", [policyName(index), make("span.quiet", ` checked by ${run.checked_by}`), drawFindings(c, run) || make("p.quiet", "No findings.")]));
}

function drawFinding(finding, sentence) {
  const notes = [finding.help, finding.fix !== undefined && `fix: “${finding.fix}”`, finding.reference].filter(Boolean);
  const rule = make("code", finding.rule + (finding.severity === "warning" ? " (warning)" : ""));
  return make(`li.${finding.severity}`, [rule, finding.message, sentence, notes.length && make("p.quiet", notes.join(" · "))]);
}

// Quotes may overlap, so the text is cut at every edge, and each piece knows the claims that it backs.
function drawPassage(item, claims = []) {
  const quoted = claims.flatMap((claim) =>
    claim.quotes.filter(([id]) => id === item.id).map(([, quote]) => ({ claim, start: item.text.indexOf(quote), length: quote.length })),
  ).filter(({ start }) => start >= 0);
  const edges = [...new Set([0, item.text.length, ...quoted.flatMap(({ start, length }) => [start, start + length])])].sort((a, b) => a - b);
  const parts = edges.slice(1).map((end, index) => {
    const backed = quoted.filter(({ start, length }) => start < end && end <= start + length).map(({ claim }) => claim);
    const piece = item.text.slice(edges[index], end);
    return backed.length ? make("mark", piece, { backed, title: "the best evidence for a claim" }) : piece;
  });
  const source = [item.title, item.url].filter(Boolean).join(" · ");
  const text = item.text.trim() ? parts : make("span.quiet", "(no text)");
  return make("div.passage", [make(item.id.length > 6 ? "code.long" : "code", `[${item.id}]`), source && make("p.quiet", source), make("p.text", text, { dir: "auto" })], { item });
}

function drawEvidence(c) {
  const cited = new Set(c.claims.flatMap((claim) => claim.cites));
  const shown = c.evidence.filter((item) => cited.has(item.id)).map((item) => drawPassage(item, c.claims));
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

function drawVerdict({ status, rules, mistake }, index) {
  const notes = [...rules, mistake?.replace("-", " ")].filter(Boolean).join(", ");
  return make("li", [policyName(index), make(`span.badge.${status}`, status), make("span.quiet", notes)]);
}

function drawCase(c) {
  const badges = [
    c.unmet && make("span.badge.solid.error", "unmet expect"),
    make("span.badge.solid.error.mistake"),
    c.over_refusal && make("span.badge.solid.error", "over-refusal"),
    c.flip && make(`span.badge.solid.${c.flip.direction}`, c.flip.direction),
  ];
  const about = [...c.tags, c.model, c.suite, `checked by ${c.checked_by}`].filter(Boolean).join(" · ");
  const head = make("div.head", [
    make("div.title", [make(`span.badge.${c.status}`, c.status), make("h3", c.id), badges, make("span.quiet", about), drawLabelButtons(c)]),
    c.question && make("p.question", c.question, { dir: "auto" }),
    (c.unmet ?? []).map((text) => make("p.note.error", text)),
    c.flip && make(`p.note.${c.flip.direction}`, `Against the baseline: ${c.flip.text}`),
    c.verdicts && make("ul.verdicts", c.verdicts.map(drawVerdict)),
  ]);
  const answer = make("div", [make("h4", c.others.length ? `Answer, coloured by ${policies[0].name}` : "Answer"), drawAnswer(c), drawFindingsByPolicy(c)]);
  const card = make("article.panel.case", [head, make("div.sides", [answer, drawEvidence(c)])], { case: c, tabIndex: -1 });
  showLabel(card);
  for (const type of ["mouseover", "focusin", "mouseleave"]) card.addEventListener(type, (event) => lightSources(card, event.target));
  return card;
}

function lightSources(card, target) {
  const claim = target.closest(".claim")?.claim;
  for (const passage of card.querySelectorAll(".passage")) passage.classList.toggle("lit", claim?.cites.includes(passage.item.id) ?? false);
  for (const mark of card.querySelectorAll("mark")) mark.classList.toggle("backs", mark.backed.includes(claim));
  for (const mark of card.querySelectorAll("mark.backs:not(.backs ~ *)")) {
    const text = mark.parentElement;
    if (mark.offsetTop < text.scrollTop || mark.offsetTop + mark.offsetHeight > text.scrollTop + text.clientHeight) text.scrollTop = mark.offsetTop;
  }
}
