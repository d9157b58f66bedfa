"""Commits and files of a local repository. Nothing here fetches, and nothing runs the repository's own programs."""

from __future__ import annotations

import os
import time

from guardrail._text.patterns import pattern
from guardrail.sources._http import MAX_BYTES
from guardrail.sources._interface import SourceNotFound, SourceUnavailable

_REMOTE = pattern(r"(?m) (?:(https?)://(?:[^/\s]*@)?([^/\s@]+)|(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+)?)[:/](\S+)$")
_OPTIONS = ("--no-replace-objects", "--literal-pathspecs", "-c", "protocol.allow=never")
_KINDS = {"040000": "a folder", "120000": "a symbolic link", "160000": "a submodule"}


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
