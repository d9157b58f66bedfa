"""How often the rules release a wrong figure: python -m evals.measuring.wrong_figures [SEED] [TRIALS]

Each trial makes a price list, a question with figures of its own, some true claims, and one claim with a wrong figure.
That figure is another item's, the user's, a sum or product of two others, or random. Half of the wrong claims are
reworded, so that they are no copy of the source. The same answers with the right figure show what is blocked wrongly.
"""

import operator
import random
import sys
from collections import Counter

import guardrail

THINGS = """anchor banjo barrel bench blender bucket camera candle cello crib drill drone easel flute freezer globe
hamper jigsaw ladder laptop mirror mixer mop oven piano printer rake rug sander sofa speaker telescope toaster trolley
tuba vase violin wagon whisk""".split()
# The source's wording, a rewording, and the range of the figure.
KINDS = [
    ("The {} deposit is ${}.", "For the {}, expect a deposit of ${}.", range(5, 300, 5)),
    ("A {} must be returned within {} days.", "You have {1} days to return a {0}.", range(2, 61)),
    ("The {} workshop seats {} people.", "There is room for {1} people at the {0} workshop.", range(4, 80)),
    ("Members get {1}% off the {0}.", "The {} is {}% off for members.", range(5, 60, 5)),
]


def trial(generator):
    facts = [(thing, kind := generator.choice(KINDS), generator.choice(kind[2])) for thing in THINGS]
    facts = generator.sample(facts, generator.choice([3, 10, 30]))
    own = [generator.randint(2, 9), generator.randint(2, 21), generator.randrange(50, 500, 10)]
    *earlier, (thing, kind, right) = generator.sample(facts, generator.randint(1, 3))
    figures = [figure for *_, figure in facts] + own
    combine = generator.choice([operator.add, operator.mul, lambda a, b: abs(a - b)])
    choices = [generator.choice(figures), generator.choice(own), combine(*generator.sample(figures, 2))]
    wrong = generator.choice(
        [each for each in [*choices, generator.choice(kind[2]), right + 1] if each not in (0, right)]
    )
    opening = "".join(f"{other[0].format(name, figure)[:-1]} [1]. " for name, other, figure in earlier)
    wording = generator.choice(kind[:2])
    question = "We are {} people, staying {} days with a budget of ${}. What about the {}?".format(*own, thing)
    evidence = [" ".join(other[0].format(name, figure) for name, other, figure in facts)]
    answers = (f"{opening}{wording.format(thing, figure)[:-1]} [1]." for figure in (wrong, right))
    return [guardrail.check(answer, evidence, question=question) for answer in answers]


def measure(seed, trials):
    generator, counts = random.Random(seed), Counter()
    for _ in range(trials):
        wrong, right = trial(generator)
        counts.update(wrong_released=wrong.status != "blocked", right_blocked=right.status == "blocked")
    return {name: count / trials for name, count in counts.items()}


if __name__ == "__main__":
    seed, trials = [*map(int, sys.argv[1:]), *[0, 4000][len(sys.argv) - 1 :]]
    print(measure(seed, trials))
