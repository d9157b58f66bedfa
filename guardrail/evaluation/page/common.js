"use strict";
// Text from a suite reaches the page only as text nodes, through `make`. Nothing here parses HTML.

const byId = (id) => document.getElementById(id);
const load = (name) => [...document.querySelectorAll(`script[data-list=${name}]`)].flatMap((block) => JSON.parse(block.textContent));
const [summary] = load("summary");
const passages = load("passages");
const { policies } = summary;
const cases = load("cases").map(([result, detail, numbers]) => ({ ...result, ...detail, evidence: numbers.map((n) => passages[n]) }));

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
