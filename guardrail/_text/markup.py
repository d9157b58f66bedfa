"""Evidence without the markup that its reader does not see."""

from guardrail._text.patterns import pattern

_MARKUP = pattern(
    r"(?<=\])(?:\((?:[^\s()]|\([^\s()]{0,200}\)){0,2000}+(?: +\"[^\"\n]{0,200}\")?\)|\[[^\[\]\n]{0,40}\])"
    r"|\[\^[^\[\]\s]{1,40}\]|<sup\b[^<>]{0,300}>(?:<[^<>]{1,300}>|[\d\[\], ]){1,20}?</sup>"
    r"|</?[a-zA-Z][\w:-]{0,30}+(?:\s[^<>]{0,2000}+)?/?>|<!--[^<>]{0,2000}+>"
)


def without_markup(text: str) -> str:
    """What a reader sees of it: no link addresses, footnote marks or HTML tags."""
    return _MARKUP.sub(" ", text) if "<" in text or "](" in text or "][" in text or "[^" in text else text
