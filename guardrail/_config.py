"""`guardrail.toml`: a guard's options, and the tables that the commands read."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from guardrail.io.files import Path, read_text
from guardrail.io.resources import schema_validator
from guardrail.types.errors import InputError, no_such

T = TypeVar("T")

_COMMAND_TABLES = ("eval", "legal")


def read_config(path: Path) -> dict[str, Any]:
    """Read a config file, and check it against its schema."""
    try:
        config = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    for fault in schema_validator("config").iter_errors(config):
        place = ".".join(map(str, fault.absolute_path))
        rules: Any = fault.schema
        given: Any = fault.instance
        cause: object = fault.message
        if fault.validator == "additionalProperties" and "properties" in rules:
            cause = no_such("setting", min(set(given) - set(rules["properties"])), rules["properties"])
        elif fault.validator == "enum" and isinstance(fault.instance, str):
            cause = no_such("value", fault.instance, map(str, rules["enum"]))
        raise InputError(f"{path}: {place + ': ' if place else ''}{cause}")
    return config


def load_guard(make: Callable[..., T], path: Path, overrides: Mapping[str, Any]) -> T:
    options = {name: value for name, value in read_config(path).items() if name not in ("version", *_COMMAND_TABLES)}
    _anchor(options, ("audit", "record"), path)
    for table in options.get("sources", {}).values():
        for settings in (table, *(value for value in table.values() if isinstance(value, dict))):
            _anchor(settings, ("repository", "ca_file"), path)
    try:
        return make(**{**options, **overrides})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _anchor(settings: dict[str, Any], names: tuple[str, ...], config: Path) -> None:
    """Resolve a config's paths against its own folder, so that it means the same wherever it is read from."""
    for name in settings.keys() & set(names):
        settings[name] = os.path.join(os.path.dirname(os.path.abspath(config)), os.path.expanduser(settings[name]))
