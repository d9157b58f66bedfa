"""`[Code:pkg/file.go:156-162:a1b2c3d]`, in a local git repository or on GitHub."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from guardrail._io.files import decode
from guardrail._text.patterns import pattern
from guardrail._types.errors import InputError
from guardrail.sources._addresses import path_under, read_address
from guardrail.sources._git import LocalRepository
from guardrail.sources._github import REPOSITORY, GitHub
from guardrail.sources._github_files import HostedRepository
from guardrail.sources._interface import Citation, Found, MalformedCitation, SourceNotFound, SourceUnavailable
from guardrail.sources._settings import check_url

_LINES = pattern(r"L?([0-9]{1,9})(?:C[0-9]{1,5})?(?:\s?[-–]\s?L?([0-9]{1,9})(?:C[0-9]{1,5})?)?")
_PATH = pattern(r"[^\x00-\x1f\x7f\\\ud800-\udfff]{1,1000}")
_VIEWS = (("blob",), ("blame",), ("tree",), ("-", "blob"), ("src", "commit"), ("src",))


@dataclass(frozen=True, kw_only=True)
class Code:
    """With both `repository` and `github`, a commit that the clone lacks is looked for on GitHub."""

    repository: str | os.PathLike[str] | None = None
    """A local clone."""
    github: str | None = None
    """A repository on GitHub, as `org/repo`."""
    api: GitHub = field(default_factory=GitHub)
    """How to reach `github`."""
    web_url: str | None = None
    """Where people browse the repository, for links, if neither its remotes nor `github` say so."""

    name = "Code"
    format = "[Code:path/to/file:first-last:SHA], with a range of lines or one line, and the commit"

    def __post_init__(self) -> None:
        if self.repository is None and self.github is None:
            raise InputError('code needs a place to look; set repository = "." or github = "org/repo"')
        if self.github is not None and not REPOSITORY.fullmatch(self.github):
            raise InputError("github must name a repository as org/repo")
        if self.web_url is not None:
            check_url("web_url", self.web_url)
        if self.repository is not None:
            object.__setattr__(self, "repository", os.path.abspath(self.repository))

    @staticmethod
    def verify(citation: Citation) -> Found:
        path, (first, last), sha = _parse(citation)
        commit = citation.look_up(sha)
        whole, homes = commit["hash"], commit["homes"]
        text = citation.look_up(f"{commit['place']}:{whole}:{path}")
        lines = text.removesuffix("\n").split("\n") if text else []  # git and editors count only these breaks
        if last > len(lines):
            raise SourceNotFound(f"{path} has {len(lines)} line{'s' * (len(lines) != 1)} at {sha}, not {last}")
        place = f"line {first}" if first == last else f"lines {first}-{last}"
        anchor = f"L{first}" if first == last else f"L{first}-L{last}"
        return Found(
            text="\n".join(lines[first - 1 : last]),
            title=f"{path}, {place}, commit {sha}",
            url=f"{homes[0]}/blob/{whole}/{quote(path)}#{anchor}" if homes else None,
            link_matches=_leads_to(citation.link, path, (first, last), whole, homes) if citation.link else None,
        )

    def fetch(self, key: str, timeout: float) -> Any:
        """`key` is a SHA, or the place where it was found, its whole hash and a path."""
        if ":" not in key:
            return self._commit(key, time.monotonic() + timeout)
        place, commit, path = key.split(":", 2)
        try:
            return decode(self._places(timeout)[place].file(commit, path), path)
        except InputError:
            raise SourceUnavailable(f"{path} is not text") from None

    def _commit(self, sha: str, deadline: float) -> dict[str, Any]:
        faults: list[Exception] = []
        for name in self._places(0):
            places = self._places(deadline - time.monotonic())
            try:
                whole = places[name].commit(sha)
            except (SourceNotFound, SourceUnavailable) as fault:
                faults.append(fault)
                continue
            homes = [self.web_url, *(home for place in places.values() for home in place.homes())]
            return {"hash": whole, "place": name, "homes": [home.rstrip("/") for home in homes if home]}
        raise faults[-1]  # GitHub, if it was asked, has the last word

    def _places(self, timeout: float) -> dict[str, LocalRepository | HostedRepository]:
        places: dict[str, LocalRepository | HostedRepository] = {}
        if self.repository is not None:
            places["local"] = LocalRepository(self.repository, timeout)
        if self.github is not None:
            places["github"] = HostedRepository(self.api, self.github, timeout)
        return places


def _parse(citation: Citation) -> tuple[str, tuple[int, int], str]:
    path, lines, sha = citation.fields(3)
    path = path.removeprefix("./")
    if not _PATH.fullmatch(path) or any(name in ("", ".", "..") for name in path.split("/")):
        raise MalformedCitation("its path does not lead down from the repository's root")
    if not (span := _read_lines(lines)):
        raise MalformedCitation("its lines are not a number from 1 up, or a rising range such as 10-12")
    return path, span, citation.sha(sha)


def _read_lines(text: str) -> tuple[int, int] | None:
    match = _LINES.fullmatch(text)
    first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    return (first, last) if 0 < first <= last else None


def _leads_to(link: str, path: str, lines: tuple[int, int], commit: str, homes: list[str]) -> bool:
    """A link to a branch does not: its lines move."""
    address, names = read_address(link), tuple(path.split("/"))
    if not address or (address.fragment and _read_lines(address.fragment.removeprefix("lines-")) != lines):
        return False
    if not address.host or address.path[-len(names) :] != names:
        return address.path == names
    revision = "".join(address.path[-len(names) - 1 : -len(names)])
    if len(revision) < 7 or not commit.startswith(revision.lower()):
        return False
    if not homes:
        raise SourceUnavailable("the repository has no remote to compare the link with; set web_url, or drop the link")
    return any((path_under(link, home) or ())[: -len(names) - 1] in _VIEWS for home in homes)
