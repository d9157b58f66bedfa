"""Lines that are about the report and not its subject: stamps, and words that only lead to a list or a section."""

from __future__ import annotations

from guardrail._text import language as data
from guardrail._text.grammar import has_new_figure, is_label, phrase_words
from guardrail._text.patterns import pattern
from guardrail.parsing._stock import plain
from guardrail.profiles._report_layout import LONGEST_LINE, without_identifiers

_DECORATION = pattern(r"</?\w{1,8}>|[*`]|(?<!\w)_+|_+(?!\w)")
_STAMP = rf"(?i)\W{{0,8}}(?:(?P<sure>{data.phrases('stamps.openings')})|{data.phrases('stamps.footer_openings')})\b"
_OPENING = pattern(_STAMP)
_NEXT_FIELD = pattern(r"\n| [|·•] ")
_TOKEN = pattern(r"[^\W\d_]+(?:[-_/@.]\w+)*")
_STAMP_WORDS = data.words("stamps.links") | data.words("stamps.makers")
_VERDICTS = data.words("stamps.verdicts")
_HOUR_OR_VERSION = pattern(r"(?i)\b\d\d? ?[ap]\.?m\b|\bv(?=\d)")
_LONGEST_STAMP = 20

_KINDS = rf"(?:{data.phrases('lead_ins.adjectives')} ){{0,2}}{data.phrases('lead_ins.kinds')}"
_HAND_OVER = pattern(
    rf"(?:{data.phrases('lead_ins.openers')}(?P<opener>[^,]{{1,60}}), )?(?P<subject>[^,;:]{{1,80}}?)"
    rf"(?: {data.phrases('lead_ins.helpers')})? {data.phrases('lead_ins.verbs')}"
    rf"(?: (?:{data.phrases('lead_ins.pointers')} ){{1,2}}{_KINDS})?(?: {data.phrases('lead_ins.closings')})?:"
)
_SIGNPOST = pattern(
    rf"{data.phrases('lead_ins.signposts')} {data.phrases('lead_ins.signpost_verbs')} (?P<topic>.+)[.:]"
)
_ASSERTING = data.words("lead_ins.clause_words") | _VERDICTS
_COORDINATORS = data.words("grammar.coordinators")
_LONGEST_SUBJECT = 7


def is_stamp(text: str, *, in_footer: bool) -> bool:
    """Whether it says only when and by what the report was made. After a sure opening, the rest is a footer."""
    if len(text) > LONGEST_LINE:
        return False
    for field in _NEXT_FIELD.split(_DECORATION.sub("", text)):
        opening = _OPENING.match(field.strip())
        if not (opening and (in_footer or opening["sure"]) and _only_names(field.strip()[opening.end() :])):
            return False
        in_footer = True
    return True


def only_leads_in(prose: str) -> bool:
    """As "The patch adds these checks:" does, which leaves all to the items, and they need their own citations."""
    if len(prose) > LONGEST_LINE:
        return False
    text = plain(without_identifiers(prose))
    if signpost := _SIGNPOST.fullmatch(text):
        return _is_topic(signpost["topic"])
    if not (parts := _HAND_OVER.fullmatch(text)):
        return False
    subject = phrase_words(parts["subject"])
    is_one_thing = len(subject) <= _LONGEST_SUBJECT and _COORDINATORS.isdisjoint(subject[-1:])
    return is_one_thing and _is_topic(parts["subject"]) and _is_topic(parts["opener"] or "")


def _is_topic(text: str) -> bool:
    return is_label(text) and _ASSERTING.isdisjoint(phrase_words(text))


def _only_names(text: str) -> bool:
    """Dates, versions, and names that are capitalised or spelled as identifiers."""
    bare = _HOUR_OR_VERSION.sub("", without_identifiers(text, ""))
    tokens = _TOKEN.findall(bare)
    return (
        len(tokens) <= _LONGEST_STAMP
        and all(token in _STAMP_WORDS or not (token.isalpha() and token.islower()) for token in tokens)
        and _VERDICTS.isdisjoint(phrase_words(bare))
        and not has_new_figure(bare, "")
    )
