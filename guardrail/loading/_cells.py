"""Lists and objects that were stored as text, by JSON, Python or NumPy."""

from __future__ import annotations

import ast
import json
import re
import warnings
from typing import Any

from guardrail.loading._json import RepeatedKey, without_repeats

# "[1] The pool opens at 7" is prose; these openings are not.
_OPENING = re.compile(r"""\s*+(?:\[\s*+(?:["'“‘{]|\]\s*+$|\w++\(\w++=)|\{\s*+(?:["'“‘}]|\d++\s*+:)|\('.*',?\)\s*+$)""")
_TOKEN = re.compile(r"""(?s)'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?|[\w.+-]++|\S""")
_CONSTANTS = {"nan": "None", "NaN": "None", "null": "None", "true": "True", "false": "False"}


def unpack(value: Any) -> Any:
    """The list or object that a text spells; anything else as it is. Raise `ValueError` if it only starts as one."""
    if not isinstance(value, str) or not _OPENING.match(value):
        return value
    try:
        return json.loads(value, object_pairs_hook=without_repeats, strict=False)
    except RepeatedKey:
        raise
    except (ValueError, RecursionError):
        return _python_literal(value)


def parsed(value: Any) -> Any:
    """As `unpack`, for a text that may well be prose."""
    try:
        return unpack(value)
    except ValueError:
        return value


def _python_literal(text: str) -> Any:
    """NumPy prints no commas, and Python would read `['a' 'b']` as one string, so they are put in first."""
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        if tokens and tokens[-1][-1] in "'\"}" and token[0] in "'\"{":
            tokens.append(",")
        tokens.append(_CONSTANTS.get(token) or token.replace("\n", "\\n"))
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes, as in a Windows path
            value = ast.literal_eval(" ".join(tokens))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ValueError("it starts as a list or an object, but cannot be read as one; write it as JSON") from None
    return list(value) if isinstance(value, tuple) else value
