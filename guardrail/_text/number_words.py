"""Numbers, scales and months that are written as words."""

from __future__ import annotations

from collections.abc import Iterator

from guardrail._text.patterns import pattern


def _counting(words: str, first: int = 1, step: int = 1) -> dict[str, int]:
    return {form: first + step * index for index, forms in enumerate(words.split()) for form in forms.split("/")}


_CARDINALS = {
    **_counting(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen",
        first=0,
    ),
    **_counting("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
}
_ORDINALS = {
    **_counting(
        "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
        "fifteenth sixteenth seventeenth eighteenth nineteenth"
    ),
    **_counting("twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth", 20, 10),
}
WORD_VALUES: dict[str, float] = {
    **_counting(
        "ein/eine/eins/einen zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn"
    ),
    **_counting("un/une deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze"),
    **_counting("uno/una dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince"),
    **_counting("zwanzig/vingt/veinte dreißig/trente/treinta vierzig/quarante/cuarenta", 20, 10),
    **_counting(
        "fünfzig/cinquante/cincuenta sechzig/soixante/sesenta siebzig/setenta achtzig/ochenta neunzig/noventa", 50, 10
    ),
    **_CARDINALS,
    **_ORDINALS,
    "half": 0.5,
    "quarter": 0.25,
    "twice": 2,
    "single": 1,
    "noon": 12,
    "midday": 12,
    "midnight": 12,
}
SCALES: dict[str, float] = {
    word: scale
    for scale, words in (
        (12, "dozen"),
        (1e2, "hundred hundert cien"),
        (1e3, "thousand tausend tsd mille mil 千"),
        (1e4, "万"),
        (1e5, "lakh lakhs"),
        (1e6, "million millions millionen mio millón millones mn mln"),
        (1e7, "crore crores"),
        (1e8, "億 亿"),
        (1e9, "billion billions bn milliarde milliarden mrd milliard milliards"),
        (1e12, "trillion trillions billionen billón billones tn"),
    )
    for word in words.split()
}
SUFFIX_SCALES: dict[str, float] = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
MONTHS = _counting(
    "january/jan/januar/janvier/enero february/feb/februar/février/febrero march/mar/märz/mars/marzo "
    "april/apr/avril/abril may/mai/mayo june/jun/juni/juin/junio july/jul/juli/juillet/julio august/aug/août/agosto "
    "september/sep/sept/septembre/septiembre october/oct/oktober/octobre/octubre november/nov/novembre/noviembre "
    "december/dec/dezember/décembre/diciembre"
)
COUNTING_WORDS = frozenset(_CARDINALS) - {"one", "zero"}
"""The words for which a claim is checked. "One" is too often a pronoun."""

_WORD = pattern(r"[^\W\d_]+")


def read_number_words(text: str) -> Iterator[tuple[int, int, float]]:
    """Yield the start, end and value of each run such as "two hundred and forty-one"."""
    start = end = -1
    total = group = last = 0.0
    for match in _WORD.finditer(text):
        word = match[0].lower()
        value, scale = WORD_VALUES.get(word), SCALES.get(word)
        if value is None and scale is None:
            continue
        joins = start >= 0 and text[end : match.start()] in (" ", "-", " and ") and total + group < 1e15
        if value is not None:
            joins = joins and (last >= 100 or (last >= 20 and value < 10 and text[end : match.start()] != " and "))
        elif not joins and text[max(0, match.start() - 2) : match.start()].strip()[-1:].isdecimal():
            continue  # the scale of a number in digits
        if not joins:
            if start >= 0:
                yield start, end, total + group
            start, total, group = match.start(), 0, 0
        if scale is None:
            group += value or 0
        elif scale <= 100:
            group = (group or 1) * scale
        else:
            total, group = total + (group or 1) * scale, 0
        end, last = match.end(), scale or value or 0
    if start >= 0:
        yield start, end, total + group
