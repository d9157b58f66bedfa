"""Fits the claim-or-not model: python -m evals.fitting.intent [--mistakes]. It needs scipy.

evals/data/intent/CODE.txt holds model-written, model-labelled sentences. "= LABEL" labels the lines under it. A line
that starts with "! " is a claim, and a near twin of the line above. "= {slot}" lists what may fill {slot} later.
The bar between harmless and claim is chosen by cross-validation, in which twins stay together.
"""

import random
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from guardrail.reading.fixed_sentences import plain
from guardrail.reading.intent import form_of
from guardrail.reading.intent_model import BREAK, OTHER, PURPOSES, SCALE, WEIGHTS_FILE, classify, clauses_of

FOLDS = 5
FILLINGS = 8
DRAWS = 3
CLAIMS_TO_CATCH = 0.955
"""Most claims here are near twins of a harmless sentence. Of ordinary claims, far more are caught."""
LABELS_TO_SPARE = 0.95
"""Of headings and lead-ins with no verb. Real ones nearly always only name a topic, so they have a bar of their own."""

LEAST_WEIGHT = 0.09
LEAST_PURPOSE_WEIGHT = 0.15
PENALTY = 0.3
SPELLED_PENALTY = 0.15
SPELLED = {"word", "words", "starts", "begins", "ends", "joint"}
JOINTS = [[(",", BREAK)], [(",", BREAK)], [("-", BREAK)], [(";", BREAK)]]


class Example(NamedTuple):
    text: str
    words: list
    form: str
    label: str
    language: str
    group: int
    weight: float = 1.0


def read(folder):
    group, chance = 0, random.Random(0)
    for path in sorted(folder.glob("*.txt")):
        fillers = defaultdict(list)
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("= "):
                section = line[2:]
                continue
            if section.startswith("{"):
                fillers[section].append(line)
                continue
            is_twin = line.startswith("! ")
            group += not is_twin
            slot = next((slot for slot in fillers if slot in line), None)
            for each in [line.replace(slot, f) for f in chance.sample(fillers[slot], FILLINGS)] if slot else [line]:
                text, label = plain(each.removeprefix("! ")), "claim" if is_twin else section
                yield Example(each, classify(text), form_of(text, section == "heading"), label, path.stem, group)


def variants(examples, seed):
    """The examples, with what follows from them: unknown words, other forms, and sentences joined."""
    chance = random.Random(seed)
    pools = defaultdict(list)
    for example in examples:
        if example.form == "statement" and example.label != "lead-in":
            pools[example.language, example.label == "claim"].append(example)
    for example in examples:
        yield example
        is_claim, text = example.label == "claim", plain(example.text.removeprefix("! "))
        for _ in range(2):
            yield example._replace(words=[blurred(word, is_claim, chance) for word in example.words], weight=0.5)
        if is_claim and example.form == "statement" and text.endswith((".", "。")):
            form = form_of(text[:-1], True) if chance.random() < 0.5 else form_of(text[:-1] + ":", False)
            if "label" not in form or example.language != "en":
                yield example._replace(form=form, weight=0.4)
        if example.form in ("statement", "question") and example.label != "lead-in":
            first = chance.choice(pools[example.language, False])
            joint = [] if is_claim and chance.random() < 0.3 else chance.choice(JOINTS)
            label = first.label if example.label == "chatter" else example.label
            yield example._replace(words=[*bare(first), *joint, *example.words], label=label, weight=0.4)
        if is_claim and example.form == "statement":
            last = chance.choice(pools[example.language, False])
            yield example._replace(words=[*bare(example), *chance.choice(JOINTS), *last.words], weight=0.3)


def blurred(word, is_claim, chance):
    """As if the word were new to the model, or even to the language file."""
    draw = chance.random()
    if word[1] == BREAK or draw > 0.4:
        return word
    is_lost = word[1] in ("verb", "act", "value") if is_claim else draw < 0.03
    return "?", OTHER if is_lost else word[1]


def bare(example):
    return example.words[:-1] if example.words[-1][1] == BREAK else example.words


class Table:
    """Examples as a sparse matrix with a row for each clause."""

    def __init__(self, examples, columns=None):
        clauses = [list(map(list, clauses_of(example.words, example.form))) for example in examples]
        if columns is None:
            groups = defaultdict(set)
            for example, own in zip(examples, clauses, strict=True):
                for feature in (feature for clause in own for feature in clause):
                    groups[feature].add(example.group)
            kept = [feature for feature, seen in groups.items() if len(seen) > 1 and "?" not in feature]
            columns = {feature: column for column, feature in enumerate(sorted(kept))}
        rows = [[columns[feature] for feature in clause if feature in columns] for own in clauses for clause in own]
        ends = np.cumsum([0, *map(len, rows)])
        self.columns = columns
        self.clauses = sparse.csr_array((np.ones(ends[-1]), np.concatenate(rows), ends), (len(rows), len(columns)))
        self.starts = np.cumsum([0, *map(len, clauses)])[:-1]
        self.owner = np.repeat(np.arange(len(examples)), [*map(len, clauses)])
        self.sentences = sparse.csr_array((np.ones(len(rows)), (self.owner, np.arange(len(rows))))) @ self.clauses

    def scores(self, weights):
        return np.maximum(np.maximum.reduceat(self.clauses @ weights[0], self.starts), self.sentences @ weights[1])


def minimise(loss, penalty):
    def penalised(weights):
        value, slope = loss(weights)
        return value + weights @ (penalty * weights) / 2, slope + penalty * weights

    start = np.zeros(len(penalty))
    return optimize.minimize(penalised, start, jac=True, method="L-BFGS-B", options={"maxiter": 80}).x


def fit(examples):
    """A row of weights for clauses, one for sentences, and one for each purpose but the first."""
    examples = [each for seed in range(DRAWS) for each in variants(examples, seed)]
    table = Table(examples)
    is_claim = np.array([example.label == "claim" for example in examples])
    weight = np.array([example.weight for example in examples]) / DRAWS
    penalty = np.array([SPELLED_PENALTY if feature[0] in SPELLED else PENALTY for feature in table.columns])

    def any_clause(weights):
        """A sentence is harmless only if each clause is. Nobody says which clause of a claim is not."""
        scores = table.clauses @ weights
        doubt = np.add.reduceat(np.logaddexp(0, scores), table.starts) + 1e-9
        losses = np.where(is_claim, -np.log(-np.expm1(-doubt)), doubt)
        slopes = weight * np.where(is_claim, -1 / np.expm1(np.minimum(doubt, 50)), 1)
        return weight @ losses, table.clauses.T @ (slopes[table.owner] * special.expit(scores))

    def whole(weights):
        scores = table.sentences @ weights
        losses = np.logaddexp(0, scores) - is_claim * scores
        return weight @ losses, table.sentences.T @ (weight * (special.expit(scores) - is_claim))

    harmless = [index for index, example in enumerate(examples) if example.label in PURPOSES]
    rows, wanted = table.sentences[harmless], np.eye(4)[[PURPOSES.index(examples[n].label) for n in harmless]]

    def purposes(weights):
        shares = special.log_softmax(np.c_[np.zeros(len(harmless)), rows @ weights.reshape(3, -1).T], axis=1)
        return -(shares * wanted).sum() / DRAWS, (rows.T @ (np.exp(shares) - wanted)[:, 1:]).T.ravel() / DRAWS

    weights = np.array([minimise(any_clause, penalty), minimise(whole, penalty)])
    leanings = minimise(purposes, np.tile(penalty, 3)).reshape(3, -1)
    return table.columns, np.r_[
        weights * (abs(weights).max(axis=0) >= LEAST_WEIGHT), leanings * (abs(leanings) >= LEAST_PURPOSE_WEIGHT)
    ]


def is_label(form):
    return "-label" in form


def report(title, examples, scores, bars):
    right, totals = Counter(), Counter()
    for example, score in zip(examples, scores, strict=True):
        is_claim, bar = example.label == "claim", bars[is_label(example.form)]
        group = "labels" if is_label(example.form) else "English" if example.language == "en" else "other languages"
        key = f"{'claims caught' if is_claim else 'harmless spared'}, {group}"
        totals[key] += 1
        right[key] += (score >= bar) == is_claim
        if "--mistakes" in sys.argv and (score >= bar) != is_claim:
            print(f"{score - bar:5.1f} {example.label}: {example.text}")
    for key, total in sorted(totals.items()):
        print(f"{title}: {key}: {right[key] / total:.3f} ({right[key]} of {total})")


def write(columns, weights, bars):
    """Each clause has one "place" feature, and the first has "^" in it. These carry the bar."""
    for feature, column in columns.items():
        if feature[0] == "place":
            bar = bars[is_label(feature[1])]
            weights[:2, column] -= bar, bar * ("^" in feature[1])
    rows = {feature: [round(SCALE * w) for w in weights[:, column]] for feature, column in columns.items()}
    lines = ["\t".join([" ".join(feature), *map(str, row)]) + "\n" for feature, row in rows.items() if any(row)]
    Path(WEIGHTS_FILE).write_text("".join(lines), encoding="utf-8", newline="\n")
    print(f"{len(lines)} features, {Path(WEIGHTS_FILE).stat().st_size} bytes, bars {bars[0]:.2f} and {bars[1]:.2f}")


def main():
    folder = Path(__file__).parents[1] / "data" / "intent"
    examples = list(read(folder))
    scores = np.zeros(len(examples))
    for fold in range(FOLDS):
        columns, weights = fit([example for example in examples if example.group % FOLDS != fold])
        left_out = [index for index, example in enumerate(examples) if example.group % FOLDS == fold]
        scores[left_out] = Table([examples[index] for index in left_out], columns).scores(weights)
    claims = np.array([example.label == "claim" for example in examples])
    labels = np.array([is_label(example.form) for example in examples])
    bars = (
        np.quantile(scores[claims & ~labels], 1 - CLAIMS_TO_CATCH),
        np.quantile(scores[~claims & labels], LABELS_TO_SPARE),
    )
    report("cross-validation", examples, scores, bars)
    write(*fit(examples), bars)


if __name__ == "__main__":
    main()
