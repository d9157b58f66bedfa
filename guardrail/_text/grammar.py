"""Just enough grammar to tell a label ("Opening hours") from a statement ("Members get a discount")."""

from __future__ import annotations

import re
from itertools import pairwise

from guardrail._text.patterns import UNSPACED, pattern, word_set

AUXILIARIES = word_set("""
    is are was were am has have had does did do can cannot could will would shall should must might isn't aren't
    wasn't weren't hasn't haven't hadn't doesn't didn't don't can't couldn't won't wouldn't shouldn't it's there's
    that's they're you're we're you'll we'll he's she's
    ist sind waren hat haben hatte wird werden wurde wurden kann können muss müssen darf dürfen gibt
    est sont était ont sera peut peuvent doit doivent es está están fue fueron tiene tienen puede pueden debe deben
""")
_VERBS = word_set("""
    get gets got include includes contain contains require requires receive receives provide provides allow allows
    become becomes became remain remains comes came go goes went gives gave take takes took make makes said says
    expire expires apply applies exist exists occur occurs prevent prevents reduce reduces improve improves cures
    kill kills fail fails die dies grew grow grows fell rose won wins lose loses lost began begins broke closes opens
    shuts pays owns sells earn earns qualify qualifies exceed exceeds ran sank stole left knew bought sold
    adds affects beats brings builds creates destroys eliminates enables ensures explodes generates happens harms holds
    keeps lets lowers owes produces protects proves raises removes replaces sends speaks tells treats waives weighs
    erhalten erhält bekommen bekommt kostet gilt gelten bietet enthält bleibt schließt öffnet
    reçoivent reçoit coûte offre comprend bénéficient reciben recibe cuesta ofrece incluye cierra abre obtienen
""")
_VERBS_OR_NOUNS = word_set("""
    cost costs cover covers offer offers need needs pay run runs work works cause causes use uses support supports
    last lasts start starts end ends increase increases drop drops ship ships charge charges mean means may help
    helps beat beats save saves double doubles rise rises fall falls travel travels lead leads
""")
_DETERMINERS = word_set("a an the all every no their its his her your our any")
_LINKS = word_set("""
    of for in on at to from by with without about and or & vs vs. versus per as into over under between during after
    before through across within against among around behind beyond near than via up out off down not
    de du des la le les et pour en el los las y para del der die das und für von zu im
""")
_LABEL_PARTICIPLES = word_set("""
    required needed involved used cited consulted covered included excluded explained compared considered provided
    offered supported affected learned identified reviewed tested recommended related applied described mentioned
    listed discussed asked started based defined revisited answered observed detected performed accepted analyzed
    analysed proposed expected planned continued summarized summarised examined addressed referenced
""")
_SWEEPING = word_set("always never everyone everybody everything nobody nothing guaranteed")
_PREDICATES = word_set("free closed open available banned forbidden allowed valid due safe illegal unlimited cheaper")
_WORD = pattern(r"[^\W_]+(?:['-][^\W_]+)*|&")
_FIGURE = pattern(
    r"[$€£¥₹]\s?(\d[\d,.]*+)|(?<![\d,.])(\d[\d,.]*+)[\s-]?(?:[%€$°]|(?:percent|per cent|dollars?|euros?|pounds?|usd"
    r"|eur|million|billion|seconds?|minutes?|hours?|days?|weeks?|months?|years?|[km]?g|km|miles?|[ap]\.?m|x|times)\b)"
    r"|(?<![\d,.])(\d{1,3}(?:[,. -]\d{3,4})++|\d{5,})",
    re.I,
)
_UNSPACED_SCRIPT = pattern(rf"[{UNSPACED}]")
_MAX_LABEL_WORDS = 12
_MAX_FOREIGN_LABEL_WORDS = 4
_MAX_UNSPACED_LABEL_CHARACTERS = 6


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))


def has_finite_verb(words: list[str]) -> bool:
    """The first word is never counted, since there it is an imperative or a noun."""
    for index in range(1, len(words)):
        previous, word = words[index - 1], words[index]
        following = words[index + 1] if index + 1 < len(words) else ""
        if previous == "to":
            continue
        if word in AUXILIARIES:
            return True
        if previous in _DETERMINERS or previous in _LINKS or word in _LINKS or word in _DETERMINERS:
            continue
        if word in _VERBS or (following in _DETERMINERS and not word.endswith("ing")):
            return True
        if word in _VERBS_OR_NOUNS and following and following not in _LINKS and not _is_compound(previous, word):
            return True
        is_past = len(word) > 4 and word.endswith("ed") and not word.endswith("eed") and "-" not in word
        if (
            is_past
            and not (word in _LABEL_PARTICIPLES and (following or previous.endswith("s") or word == "started"))
            and (not following or following in _LINKS or following.isdecimal())
        ):
            return True
    return False


def has_sure_verb(words: list[str]) -> bool:
    return any(
        word in AUXILIARIES or (word in _VERBS and previous != "to") for previous, word in pairwise(["", *words])
    )


def _is_compound(previous: str, word: str) -> bool:
    """In "customer support hours" the noun and the would-be verb do not agree in number."""
    return not previous.endswith("s") and not word.endswith("s") and word != "may" and previous not in ("we", "you")


def _has_subject_and_verb(words: list[str]) -> bool:
    """After a determiner, agreement shows a verb that no list has: "the vaccine triggers autism", "our boats sink"."""
    if len(words) < 3 or words[0] not in _DETERMINERS or not _LINKS.isdisjoint(words[1:4]) or "'" in words[1]:
        return False
    is_plural = words[1].endswith("s") and not words[1].endswith(("ss", "us"))
    return (
        words[0] not in ("the", "a")
        if is_plural and not words[2].endswith("s")
        else words[2].endswith("s") and len(words) > 3
    )


def is_verb(word: str) -> bool:
    return word in AUXILIARIES or word in _VERBS or (word in _VERBS_OR_NOUNS and word.endswith("s"))


def has_new_figure(text: str, question: str) -> bool:
    """Whether it gives a price, share, measure or large number that the question did not."""
    figures = ((match[1] or match[2] or match[3]).rstrip(".,") for match in _FIGURE.finditer(text))
    return any(not re.search(rf"(?<![\d.,]){re.escape(figure)}(?![.,]?\d)", question[:10_000]) for figure in figures)


def is_label(text: str, question: str = "") -> bool:
    """Whether it only names a topic."""
    words = words_of(text)
    if len(words) > _MAX_LABEL_WORDS or has_new_figure(text, question):
        return False
    letters = [character for character in text if character.isalpha()]
    if letters and sum(letter > "\u024f" for letter in letters) * 2 > len(letters):
        # We know no verbs in these scripts, so only what is too short to be a statement passes.
        if _UNSPACED_SCRIPT.search(text):
            return len(letters) <= _MAX_UNSPACED_LABEL_CHARACTERS
        return len(text.split()) < _MAX_FOREIGN_LABEL_WORDS
    if not _SWEEPING.isdisjoint(words) and "know" not in words:
        return False
    if (
        _has_subject_and_verb(words)
        or ("free" in words[1:] and "free" not in question.lower())
        or words[:1] == ["no"]
        or any(
            word in _PREDICATES and following in _LINKS and following not in ("and", "or", "&", "vs")
            for word, following in pairwise(words)
        )
    ):
        return False
    return not any(has_finite_verb(words_of(part)) for part in text.split(":"))
