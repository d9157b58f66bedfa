"""The words of a Jira description or comment."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

_INLINE_NODES = ("text", "mention", "emoji", "inlineCard", "status", "date")
_FIRST_IN_MILLISECONDS = 10**11


def plain_text(document: object) -> str:
    """Data Center's wiki markup as it is, or the words of Cloud's tree of nodes in reading order."""
    pieces, waiting = [], [document]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif isinstance(node, dict):
            pieces.append(str(node.get("text") or _shown(node.get("attrs") or {})))
            links = (mark.get("attrs", {}).get("href") for mark in node.get("marks") or [])
            pieces += [f" <{link}>" for link in links if link]
            waiting += ["" if node.get("type") in _INLINE_NODES else "\n", *reversed(node.get("content") or [])]
    return "".join(pieces).strip()


def _shown(attributes: dict[str, Any]) -> object:
    """Mentions, link cards, dates and folded sections keep their words in their attributes."""
    if "timestamp" in attributes:
        return _day(attributes["timestamp"])
    if title := attributes.get("title"):
        return f"{title}\n"
    return attributes.get("text") or attributes.get("url") or ""


def _day(timestamp: str) -> str:
    """Jira writes milliseconds, and its documentation's example has seconds."""
    try:
        number = int(timestamp)
        return str(datetime.fromtimestamp(number / (1000 if abs(number) >= _FIRST_IN_MILLISECONDS else 1), UTC).date())
    except (TypeError, ValueError, OverflowError, OSError):
        return ""
