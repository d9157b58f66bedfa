"""Commits and files of a repository on GitHub or Gitea."""

from __future__ import annotations

import time
from base64 import b64decode
from urllib.parse import quote

from guardrail.sources._github import GitHub
from guardrail.sources._http import HttpReply
from guardrail.sources._interface import SourceNotFound, SourceUnavailable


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
