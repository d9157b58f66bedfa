"""`[GitHub:org/repo#468:merged:a1b2c3d]`, on GitHub, GitHub Enterprise or Gitea."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

from guardrail.reports.sources.http import Http, HttpReply
from guardrail.reports.sources.interface import (
    Citation,
    Found,
    MalformedCitation,
    SourceNotFound,
    SourceUnavailable,
    days_of,
)
from guardrail.reports.sources.settings import check_ca_file, check_url, check_variable, path_under, secret_in
from guardrail.text.patterns import pattern

REPOSITORY = pattern(r"(?a)\w[\w.-]{0,99}/(?!\.\.?(?![\w.-]))[\w.-]{1,100}")
_NUMBER = pattern(r"[1-9][0-9]{0,9}")
_NEXT_PAGE = pattern(r'<([^<>]{1,2000})>\s{0,5};\s{0,5}rel="?next')
_API_HOST = pattern(r"(?<=://)api\.(?=github\.com|[\w-]+\.ghe\.com)|/api/v\d+\Z")
_STATES = ("open", "draft", "closed", "merged")
_EVENTS = ("created", "updated", "closed", "merged")
_COMMITS = "/commits"
_MAX_PAGES = 30
_MOST_LISTED = 250
_SECONDARY_PAUSE = 60.0


@dataclass(frozen=True, kw_only=True)
class GitHub:
    url: str = "https://api.github.com"
    """The API's base: `https://HOST/api/v3` for Enterprise Server, `https://HOST/api/v1` for Gitea."""
    token_env: str | None = None
    """The environment variable with the token. Without one, only public repositories can be read."""
    ca_file: str | os.PathLike[str] | None = None
    _pauses: dict[str, float] = field(default_factory=dict, init=False, repr=False, compare=False)

    name = "GitHub"
    format = (
        "[GitHub:org/repo#123:state:SHA], where the state is open, closed or merged, with one of the pull request's "
        "commits or, in its place, the YYYY-MM-DD on which it was created, last updated, closed or merged"
    )

    def __post_init__(self) -> None:
        check_url("url", self.url)
        check_variable("token_env", self.token_env)
        check_ca_file(self.ca_file)

    @staticmethod
    def verify(citation: Citation) -> Found:
        name, state, proof = _parse(citation)
        item = citation.look_up(name.lower())
        # GitHub calls a draft open, so both states are true of it.
        status = "draft" if item.get("is_draft") else item["state"]
        mismatches = [] if state in (status, item["state"]) else [f"{name} is {status}, not {state}"]
        if fault := (_day_fault if "-" in proof else _sha_fault)(citation, name, proof, item):
            mismatches.append(fault)
            proof = item["commits"][0][:7] if item["commits"] else str(min(days_of(item["times"]["updated"])))
        number = name.rpartition("#")[2]
        paths = [path_under(citation.link or "", home) or () for home in item["homes"]]
        return Found(
            text=item["text"],
            status=status,
            title=f"{name}: {item['title']}" + " (draft)" * (status == "draft"),
            url=item["url"],
            mismatches=mismatches,
            correction=f"{name}:{item['state']}:{proof}",
            link_matches=any(path[:2] in (("pull", number), ("pulls", number), ("issues", number)) for path in paths),
        )

    def fetch(self, key: str, timeout: float) -> dict[str, Any]:
        repository, _, number = key.removesuffix(_COMMITS).partition("#")
        http = self._http(timeout)
        try:
            if key.endswith(_COMMITS):
                return self._commits(http, repository, number)
            return self._item(http, repository, number)
        except (AttributeError, KeyError, TypeError):
            raise SourceUnavailable(f"the reply for {repository}#{number} is not in GitHub's format") from None

    def _http(self, timeout: float, accept: str = "application/vnd.github+json") -> Http:
        token = secret_in(self.token_env)
        # Later versions of the API leave out `merge_commit_sha`.
        headers = {"Accept": accept, "X-GitHub-Api-Version": "2022-11-28"}
        return Http(
            deadline=time.monotonic() + timeout,
            pauses=self._pauses,
            ca_file=self.ca_file,
            headers={**headers, "Authorization": f"Bearer {token}"} if token else headers,
            secrets=(token,),
            unstated_pause=_secondary_limit,
        )

    def _get(self, http: Http, path: str) -> HttpReply:
        return http.get_within(self.url, f"{self.url.rstrip('/')}/repos/{path}")

    def _home(self, repository: str) -> str:
        """Where people browse the repository."""
        return f"{_API_HOST.sub('', self.url.rstrip('/'))}/{repository}"

    def _item(self, http: Http, repository: str, number: str) -> dict[str, Any]:
        pull = self._get(http, f"{repository}/pulls/{number}")
        is_pull = not pull.is_missing_from_api and pull.status != 403  # a token may be for issues alone
        reply = pull if is_pull else self._get(http, f"{repository}/issues/{number}")
        if reply.is_missing_from_api and pull.status != 403:
            if self._get(http, repository).is_missing_from_api:
                raise SourceNotFound(f"there is no repository {repository} that this account can read")
            raise SourceNotFound(f"{repository} has no pull request or issue #{number}")
        if not is_pull and (reply.is_missing_from_api or reply.json().get("pull_request") is not None):
            raise SourceUnavailable(f"this account may not read the pull requests of {repository}")
        return _summary(reply.json(), f"{repository}#{number}", is_pull, self._home(repository))

    def _commits(self, http: Http, repository: str, number: str) -> dict[str, Any]:
        reply = self._get(http, f"{repository}/pulls/{number}/commits?per_page=100&limit=100")
        hashes: list[str] = []
        for _ in range(_MAX_PAGES):
            hashes += [commit["sha"].lower() for commit in reply.json()]
            if not (following := _NEXT_PAGE.search(reply.headers.get("link", ""))):
                break
            reply = http.get_within(self.url, urljoin(reply.url, following[1]))
        return {"commits": hashes, "has_more": following is not None}


def _secondary_limit(reply: HttpReply) -> float | None:
    """The pause for a secondary rate limit, which only a 403's message shows. Older servers call it abuse."""
    message = reply.body[:2000].lower()
    is_named = b"rate limit" in message or b"abuse detection" in message
    return _SECONDARY_PAUSE if reply.status == 429 or (reply.status == 403 and is_named) else None


def _parse(citation: Citation) -> tuple[str, str, str]:
    name, state, proof = citation.fields(3)
    repository, _, number = name.partition("#")
    if not REPOSITORY.fullmatch(repository) or not _NUMBER.fullmatch(number):
        raise MalformedCitation("it does not name a repository and a number, such as org/repo#123")
    if state.lower() not in _STATES:
        raise MalformedCitation("its state is not open, draft, closed or merged")
    return name, state.lower(), str(citation.day(proof)) if "-" in proof else citation.sha(proof)


def _day_fault(citation: Citation, name: str, day: str, item: dict[str, Any]) -> str | None:
    days = {event: days_of(timestamp) for event, timestamp in item["times"].items()}
    if any(citation.day(day) in readings for readings in days.values()):
        return None
    return f"{name} was {', '.join(f'{event} on {readings[0]}' for event, readings in days.items())}; not on {day}"


def _sha_fault(citation: Citation, name: str, sha: str, item: dict[str, Any]) -> str | None:
    if not item["is_pull"]:
        return f"{name} is an issue, which has no commits"
    if any(commit.startswith(sha) for commit in item["commits"]):
        return None
    listed = citation.look_up(name.lower() + _COMMITS)
    if any(commit.startswith(sha) for commit in listed["commits"]):
        return None
    count = len(listed["commits"])
    if listed["has_more"] or (count >= _MOST_LISTED and count < item["commit_count"]):
        raise SourceUnavailable(f"only {count} of the commits of {name} are listed; cite its head or merge commit")
    return f"{sha} is not a commit of {name}, whose latest is {', '.join(commit[:7] for commit in item['commits'])}"


def _summary(item: dict[str, Any], name: str, is_pull: bool, home: str) -> dict[str, Any]:
    is_merged = bool(item.get("merged") or item.get("merged_at"))
    state = "merged" if is_merged else item["state"].lower()
    is_draft = state == "open" and item.get("draft") is True
    times = {event: str(item[f"{event}_at"]) for event in _EVENTS if item.get(f"{event}_at") or event == "updated"}
    # Before the merge, `merge_commit_sha` is only a trial.
    commits = [item.get("merge_commit_sha") if is_merged else None, (item.get("head") or {}).get("sha")]
    url = item.get("html_url") or f"{home}/{'pull' if is_pull else 'issues'}/{name.rpartition('#')[2]}"
    details = {
        "State": "open, and a draft that is not merged" if is_draft else state,
        "Author": (item.get("user") or {}).get("login"),
        "Branch": (item.get("base") or {}).get("ref"),
        "Labels": ", ".join(label["name"] for label in item.get("labels") or []),
        "Milestone": (item.get("milestone") or {}).get("title"),
        **{event.title(): timestamp[:10] for event, timestamp in times.items()},
    }
    counts = {"commits": "commits", "changed_files": "files changed", "additions": "added", "deletions": "deleted"}
    lines = [
        f"{'Pull request (PR)' if is_pull else 'Issue'} {name}: {item.get('title') or ''}\n",
        f"{item.get('body') or ''}\n",
        *(f"{label}: {value}" for label, value in details.items() if value),
        ", ".join(f"{item[key]} {words}" for key, words in counts.items() if isinstance(item.get(key), int)),
    ]
    return {
        "is_pull": is_pull,
        "state": state,
        "is_draft": is_draft,
        "title": item.get("title") or "",
        "text": "\n".join(lines).strip(),
        "times": times,
        "commits": [commit.lower() for commit in commits if commit],
        "commit_count": item["commits"] if isinstance(item.get("commits"), int) else 0,
        "url": url,
        "homes": list(dict.fromkeys([home, url.rsplit("/", 2)[0]])),
    }
