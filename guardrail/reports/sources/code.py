"""`[Code:pkg/file.go:156-162:a1b2c3d]`, in a local git repository or on GitHub or Gitea."""

from __future__ import annotations

import os
import time
from base64 import b64decode
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from guardrail.io.files import decode
from guardrail.reports.sources.github import REPOSITORY, GitHub
from guardrail.reports.sources.http import MAX_BYTES, HttpReply
from guardrail.reports.sources.interface import Citation, Found, MalformedCitation, SourceNotFound, SourceUnavailable
from guardrail.reports.sources.settings import check_url, path_under, read_address
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError

_REMOTE = pattern(r"(?m) (?:(https?)://(?:[^/\s]*@)?([^/\s@]+)|(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+)?)[:/](\S+)$")
_OPTIONS = ("--no-replace-objects", "--literal-pathspecs", "-c", "protocol.allow=never")
_KINDS = {"040000": "a folder", "120000": "a symbolic link", "160000": "a submodule"}
_LINES = pattern(r"L?([0-9]{1,9})(?:C[0-9]{1,5})?(?:\s?[-–]\s?L?([0-9]{1,9})(?:C[0-9]{1,5})?)?")
_PATH = pattern(r"[^\x00-\x1f\x7f\\\ud800-\udfff]{1,1000}")
_VIEWS = (("blob",), ("blame",), ("tree",), ("-", "blob"), ("src", "commit"), ("src",))


class LocalRepository:
    def __init__(self, folder: str | os.PathLike[str], timeout: float) -> None:
        self._folder = os.fspath(folder)
        self._deadline = time.monotonic() + timeout

    def commit(self, sha: str) -> str:
        """The whole hash. `sha` must be hex digits. Unlike other commands, this one prefers no branch of that name."""
        objects = self._git("rev-parse", f"--disambiguate={sha}")
        described = self._git("cat-file", "--batch-check", given=objects).decode().splitlines() if objects else []
        commits = [line.split()[0] for line in described if line.split()[1] == "commit"]
        if len(commits) == 1:
            return commits[0]
        if commits:
            raise SourceUnavailable(f"several commits start with {sha}; give more of its digits")
        if self._git("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise SourceUnavailable(f"the clone is shallow, and lacks {sha}; run git fetch --unshallow")
        raise SourceNotFound(f"the repository has no commit {sha}")

    def file(self, commit: str, path: str) -> bytes:
        entry = self._git("ls-tree", "-z", "--full-tree", commit, "--", path).partition(b"\t")[0].decode().split()
        if not entry:
            raise SourceNotFound(f"there is no file {path} at {commit[:7]}")
        mode, _, blob = entry
        if mode in _KINDS:
            raise SourceNotFound(f"{path} is {_KINDS[mode]} at {commit[:7]}, not a file")
        if int(self._git("cat-file", "-s", blob)) > MAX_BYTES:
            raise SourceUnavailable(f"{path} is larger than {MAX_BYTES // 1_000_000} MB")
        return self._git("cat-file", "blob", blob)

    def homes(self) -> list[str]:
        """Where its remotes can be browsed, without any credentials that their addresses hold."""
        remotes = self._git("config", "--get-regexp", r"^remote\..*\.url$", may_fail=True).decode(errors="replace")
        return [
            f"{scheme or 'https'}://{web_host or ssh_host}/{path.strip('/').removesuffix('.git')}"
            for scheme, web_host, ssh_host, path in _REMOTE.findall(remotes)
        ]

    def _git(self, *arguments: str, given: bytes = b"", may_fail: bool = False) -> bytes:
        import subprocess

        # A hook's GIT_DIR and its like would point git at another repository.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(("GIT_CONFIG_", "GIT_EXEC_PATH"))
        }
        try:
            ran = subprocess.run(
                ["git", "-C", self._folder, *_OPTIONS, *arguments],
                input=given,
                capture_output=True,
                env={**inherited, "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
                timeout=max(0.001, self._deadline - time.monotonic()),
            )
        except subprocess.TimeoutExpired:
            raise SourceUnavailable("git did not answer in time") from None
        except OSError as error:
            raise SourceUnavailable(f"git could not be run: {error.strerror}") from None
        if ran.returncode and not may_fail:
            complaints = [line for line in ran.stderr.decode(errors="replace").splitlines() if "fatal: " in line]
            cause = complaints[-1].removeprefix("fatal: ")[:200] if complaints else f"exit code {ran.returncode}"
            raise SourceUnavailable(f"git could not read {self._folder}: {cause}")
        return ran.stdout


class HostedRepository:
    def __init__(self, api: GitHub, name: str, timeout: float) -> None:
        self._api = api
        self._name = name
        self._deadline = time.monotonic() + timeout

    def commit(self, sha: str) -> str:
        reply = self._get(f"/commits/{sha}", "application/vnd.github.sha")
        if reply.is_missing_from_api:
            reply = self._get(f"/git/commits/{sha}")  # where Gitea has them
        if reply.is_missing_from_api and self._get("").status != 200:
            raise SourceUnavailable(f"the configured repository {self._name} cannot be read")
        if reply.status == 200:
            whole = str(reply.json().get("sha")) if reply.body[:1] == b"{" else reply.body.decode("ascii", "replace")
            if not whole.strip().isalnum():
                raise SourceUnavailable(f"the reply for {sha} is not in GitHub's format")
            if whole.startswith(sha):  # a branch or tag of that name resolves too
                return whole.strip()
        elif not reply.is_missing_from_api and reply.status not in (409, 422):
            raise reply.refusal()
        raise SourceNotFound(f"{self._name} has no commit {sha}")

    def file(self, commit: str, path: str) -> bytes:
        reply = self._get(f"/contents/{quote(path)}?ref={commit}", "application/vnd.github.raw+json")
        if reply.is_missing_from_api:
            raise SourceNotFound(f"there is no file {path} at {commit[:7]}")
        if reply.status != 200:
            raise reply.refusal()
        if reply.media_type != "application/json":
            return reply.body
        entry = reply.json()
        if not isinstance(entry, dict) or entry.get("type", "file") != "file":
            raise SourceNotFound(f"{path} is not a file at {commit[:7]}")
        if entry.get("encoding") != "base64":
            raise SourceUnavailable(f"the reply for {path} does not hold its content")
        return b64decode(entry["content"])

    def homes(self) -> list[str]:
        return [self._api._home(self._name)]

    def _get(self, path: str, accept: str = "application/vnd.github+json") -> HttpReply:
        return self._api._get(self._api._http(self._deadline - time.monotonic(), accept), self._name + path)


@dataclass(frozen=True, kw_only=True)
class Code:
    """The source for code.

    With both `repository` and `github`, a commit that the clone lacks is looked for on GitHub.
    """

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
    """Whether a link leads to the cited lines. One to a branch does not, since a branch's lines move."""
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
