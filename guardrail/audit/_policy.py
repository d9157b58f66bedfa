"""A hash of the options that decide a verdict, the same in every process."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

from guardrail._io.resources import prompt_text
from guardrail._types.version import __version__
from guardrail.audit._hashes import digest

_LOGGING = ("audit", "audit_text", "record")
_MAX_DEPTH = 6


def policy_hash(options: Mapping[str, Any]) -> str:
    values = {name: value for name, value in options.items() if name not in _LOGGING}
    values["prompt"] = options["prompt"] or prompt_text(options["profile"])
    return digest([__version__, _described(values, _MAX_DEPTH)])


def _described(value: object, depth: int) -> object:
    """An object stands as its class and its public settings. Its code, and its address in memory, play no part."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, re.Pattern):
        return [str(value.pattern), value.flags]
    if not depth:
        return None
    if isinstance(value, Mapping):
        return {str(_described(name, 1)): _described(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = [_described(item, depth - 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=digest)
    if isinstance(value, partial):
        return _described([value.func, value.args, value.keywords], depth - 1)
    if hasattr(value, "__qualname__"):
        return f"{getattr(value, '__module__', None)}.{value.__qualname__}"
    names = [field.name for field in fields(value)] if is_dataclass(value) else getattr(value, "__dict__", ())
    settings = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return [_described(type(value), depth), _described(settings, depth - 1)]
