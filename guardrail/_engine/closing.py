"""Ending a stream that stops halfway as well-formed Markdown."""

from __future__ import annotations

from guardrail._text.patterns import pattern

_EMPHASIS_RUN = pattern(r"(?<![\\*])\*{1,3}(?!\*)|(?<![\\_])_{1,3}(?!_)|~~")
_FENCE = pattern(r"(?m)^[ >]{0,12}(`{3,}+|~{3,}+)([^`\n]*)$")
_CODE_SPAN = pattern(r"`[^`\n]{1,500}`")
_BLOCK_START = pattern(r"\n[ \t>]{0,40}+(?:\n|[-*+|] |#{1,6} |\d{1,9}[.)] )")


def closing_marks(text: str) -> str:
    """What closes the Markdown that is open where a stream stops, so that it does not swallow what follows."""
    fence = ""
    for marks, after in _FENCE.findall(text):
        fence = marks if not fence else "" if marks.startswith(fence) and not after.strip() else fence
    if fence:
        return f"\n{fence}"
    block = _CODE_SPAN.sub("x", _BLOCK_START.split(text)[-1])
    opened: list[str] = []
    for found in _EMPHASIS_RUN.finditer(block):
        before, run, after = block[found.start() - 1 : found.start()], found[0], block[found.end() : found.end() + 1]
        while before.strip() and opened and run.startswith(opened[-1]):
            run = run[len(opened.pop()) :]
        if run and after.strip() and not before.isalnum() and run == found[0]:
            opened.append(run)
    return "".join(reversed(opened))
