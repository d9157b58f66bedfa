"""The `sources` option, in either of its forms, as sources by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from guardrail.reports.sources.code import Code
from guardrail.reports.sources.docs import Docs
from guardrail.reports.sources.env import Env, Environment
from guardrail.reports.sources.github import GitHub
from guardrail.reports.sources.interface import Citation, Found, Source, SourceUnavailable
from guardrail.reports.sources.jira import Jira
from guardrail.reports.sources.settings import Limits
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError, no_such

BUILT_IN: dict[str, Any] = {kind.name.lower(): kind for kind in (Jira, GitHub, Docs, Code, Env)}
TYPE_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,29}"
_TYPE_NAME = pattern(TYPE_NAME)


class Registry(NamedTuple):
    sources: dict[str, Source]
    """By lowercase name. The built-in types are always there."""
    limits: Limits

    @property
    def formats(self) -> list[str]:
        """The citation formats of the configured sources or, if there is none, of all."""
        configured = [source for source in self.sources.values() if not isinstance(source, _Unconfigured)]
        return [_format_of(source) for source in configured or self.sources.values()]


@dataclass(frozen=True)
class _Unconfigured:
    """Stands in for a source that is not configured, and can still tell a malformed citation."""

    name: str
    format: str
    verify: Callable[[Citation], Found]

    def fetch(self, key: str, timeout: float) -> Any:
        raise SourceUnavailable(f"no {self.name} source is configured; add [sources.{self.name.lower()}]")


def read_sources(given: Mapping[str, Any] | Sequence[Any]) -> Registry:
    items = _from_table(given) if isinstance(given, Mapping) else given
    sources: dict[str, Any] = {}
    for source in (item for item in items if not isinstance(item, Limits)):
        _check_interface(source)
        if sources.setdefault(source.name.lower(), source) is not source:
            raise InputError(f"two sources are named {source.name}; keep one")
    for name, kind in BUILT_IN.items():
        sources.setdefault(name, _Unconfigured(kind.name, kind.format, kind.verify))
    return Registry(sources, next((item for item in items if isinstance(item, Limits)), Limits()))


def type_names(given: Mapping[str, Any] | Sequence[Any]) -> set[str]:
    items = given.values() if isinstance(given, Mapping) else given
    return {*BUILT_IN, *(item.name.lower() for item in items if hasattr(item, "name"))}


def _format_of(source: Source) -> str:
    return f"{source.format}; the names are {', '.join(source.environments)}" if type(source) is Env else source.format


def _check_interface(source: object) -> None:
    if isinstance(source, type):
        raise InputError(f"the source {source.__name__} is a class; pass an instance, {source.__name__}(...)")
    if not isinstance(source, Source):
        raise InputError(f"{type(source).__name__} is not a source; one has a name, a format, verify and fetch")
    if not isinstance(source.name, str) or not _TYPE_NAME.fullmatch(source.name):
        raise InputError(f"a source's name must be one word, such as Wiki, not {source.name!r}")


def _from_table(table: Mapping[str, Any]) -> list[Any]:
    """A value that is not a table is a source object."""
    made: dict[str, Any] = {}
    for name, settings in sorted(table.items(), key=lambda entry: entry[0] == "code"):
        if not isinstance(settings, Mapping):
            made[name] = settings
        elif name == "env":
            made[name] = Env({own: _make(Environment, f"env.{own}", values) for own, values in settings.items()})
        elif name == "code" and "github" in made:
            made[name] = _make(Code, name, {"api": made["github"], **settings})
        elif name in BUILT_IN or name == "limits":
            made[name] = _make(BUILT_IN.get(name, Limits), name, settings)
        else:
            raise no_such("source", name, [*BUILT_IN, "limits"])
    return list(made.values())


def _make(kind: Any, place: str, settings: object) -> Any:
    try:
        if not isinstance(settings, Mapping):
            raise InputError("this must be a table of settings")
        known = [setting.name for setting in fields(kind) if setting.init]
        if unknown := sorted(settings.keys() - known):
            raise no_such("setting", unknown[0], known)
        if kind is Jira and "url" not in settings:
            raise InputError('the url is missing; add one such as url = "https://jira.example"')
        return kind(**settings)
    except InputError as error:
        raise InputError(f"sources.{place}: {error}") from None
