"""The config that `guardrail tune` writes: the one it started from, comments and all, with a few changes."""

from __future__ import annotations

import os
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from guardrail._io.files import read_text
from guardrail._types.errors import InputError

_HEADER = "# guardrail tune chose coverage and support"
_PATHS = ("audit", "record", "repository", "ca_file")


def check_replaceable(out: Path, base: Path | None) -> None:
    if not out.is_file() or (base and out.samefile(base)):
        return
    if (text := read_text(out)).strip() and not text.startswith(_HEADER):
        raise InputError(f"{out}: its settings would be lost; give it as --config too, or give another --out")


def write_config(out: Path, base: Path | None, changes: Mapping[str, Any], reason: str) -> None:
    """A change to `None` takes the option out."""
    lines = read_text(base).replace("\r\n", "\n").split("\n") if base else []
    config = tomlkit.parse("\n".join(line for line in lines if not line.startswith(_HEADER)))
    for name, value in changes.items():
        if value is None:
            config.pop(name, None)
        else:
            config[name] = value
    if base:
        _move_paths(config, base.absolute().parent, out.absolute().parent)
    out.write_text(f"{_HEADER} {reason}\n{tomlkit.dumps(config)}", encoding="utf-8", newline="\n")


def _move_paths(table: MutableMapping[str, Any], old: Path, new: Path) -> None:
    """A path in a config is relative to that file."""
    for name, value in list(table.items()):
        if isinstance(value, MutableMapping):
            _move_paths(value, old, new)
        elif name in _PATHS and old != new and not os.path.isabs(os.path.expanduser(value)):
            table[name] = os.path.relpath(old.resolve() / value, new.resolve())
