"""`[JIRA:ABC-123:In Progress:2024-01-15]`, on Jira Cloud or Data Center."""

from __future__ import annotations

import os
import time
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qs, urlsplit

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
from guardrail.types.errors import InputError

_INLINE_NODES = ("text", "mention", "emoji", "inlineCard", "status", "date")
_FIRST_IN_MILLISECONDS = 10**11
_KEY = pattern(r"[A-Za-z][A-Za-z0-9_]{0,49}-[0-9]{1,12}")
_LONGEST_STATUS = 60
_DETAILS = {
    "issuetype": "Type",
    "priority": "Priority",
    "resolution": "Resolution",
    "assignee": "Assignee",
    "components": "Components",
    "labels": "Labels",
    "versions": "Affects versions",
    "fixVersions": "Fix versions",
    "duedate": "Due",
}
_FIELDS = ",".join(("summary", "status", "updated", "description", "created", "resolutiondate", "comment", *_DETAILS))
_MAX_COMMENTS = 5_000


def plain_text(document: object) -> str:
    """Data Center's wiki markup as it is, or the words of Cloud's tree of nodes in reading order."""
    pieces, waiting = [], [document]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif isinstance(node, dict):
            pieces.append(str(node.get("text") or _shown(node.get("attrs") or {})))
            links = (mark.get("attrs", {}).get("href") for mark in node.get("marks") or [])
            pieces += [f" <{link}>" for link in links if link]
            waiting += ["" if node.get("type") in _INLINE_NODES else "\n", *reversed(node.get("content") or [])]
    return "".join(pieces).strip()


def _shown(attributes: dict[str, Any]) -> object:
    """The words of a mention, link card, date or folded section, which keeps them in its attributes."""
    if "timestamp" in attributes:
        return _day(attributes["timestamp"])
    if title := attributes.get("title"):
        return f"{title}\n"
    return attributes.get("text") or attributes.get("url") or ""


def _day(timestamp: str) -> str:
    """A timestamp's day. Jira writes milliseconds, and its documentation's example has seconds."""
    try:
        number = int(timestamp)
        return str(datetime.fromtimestamp(number / (1000 if abs(number) >= _FIRST_IN_MILLISECONDS else 1), UTC).date())
    except (TypeError, ValueError, OverflowError, OSError):
        return ""


@dataclass(frozen=True, kw_only=True)
class Jira:
    url: str
    token_env: str | None = None
    """The environment variable with the token. Without one, tickets are read anonymously."""
    email: str | None = None
    """For Cloud: the token's account."""
    email_env: str | None = None
    api_version: int | None = None
    """`None` is 3 for Cloud, known by an e-mail address or its host, and 2 for Data Center."""
    web_url: str | None = None
    """Where people browse tickets, if that is not `url`."""
    ca_file: str | os.PathLike[str] | None = None
    _pauses: dict[str, float] = field(default_factory=dict, init=False, repr=False, compare=False)

    name = "JIRA"
    format = "[JIRA:KEY-123:status:YYYY-MM-DD], with the ticket's status and the day it was last updated"

    def __post_init__(self) -> None:
        check_url("url", self.url)
        check_url("web_url", self.web_url or self.url)
        check_variable("token_env", self.token_env)
        check_variable("email_env", self.email_env)
        check_ca_file(self.ca_file)
        if self.api_version not in (None, 2, 3):
            raise InputError(f"api_version must be 2 or 3, not {self.api_version!r}")
        if (self.email or self.email_env) and not self.token_env:
            raise InputError("an e-mail address signs in only with a token; add token_env")

    @staticmethod
    def verify(citation: Citation) -> Found:
        key, status, day = _parse(citation)
        ticket = citation.look_up(key)
        updated = days_of(ticket["updated"])
        mismatches = []
        if _comparable(status) != _comparable(ticket["status"]):
            mismatches.append(f"the status of {key} is {ticket['status']}, not {status}")
        if citation.day(day) not in updated:
            mismatches.append(f"{key} was last updated on {min(updated)}, not {day}")
        return Found(
            text=ticket["text"],
            status=ticket["status"],
            title=f"{key}: {ticket['summary']}",
            url=f"{ticket['site']}/browse/{ticket['key']}",
            mismatches=mismatches,
            correction=f"{key}:{ticket['status']}:{min(updated)}",
            link_matches=_key_linked(citation.link or "", ticket["site"]) in (key, ticket["key"]),
        )

    def fetch(self, key: str, timeout: float) -> dict[str, str]:
        http = self._http(timeout)
        reply = self._get(http, f"issue/{key}?fields={_FIELDS}")
        if reply.is_missing_from_api:
            # Cloud serves a caller whose credentials are wrong as an anonymous one, who sees no tickets.
            if self.token_env and self._get(http, "myself").status == 401:
                raise SourceUnavailable("Jira did not accept the credentials")
            raise SourceNotFound(f"Jira has no ticket {key} that this account can read")
        try:
            issue = reply.json()
            comments = self._comments(http, key, issue["fields"].get("comment") or {})
            return _ticket(issue, comments, key, (self.web_url or self.url).rstrip("/"))
        except (AttributeError, KeyError, TypeError):
            raise SourceUnavailable(f"Jira's reply for {key} lacks its status or its time of update") from None

    def _comments(self, http: Http, key: str, given: dict[str, Any]) -> list[Any]:
        """All of a ticket's comments. It comes with one page of them, which need not be the first."""
        comments, total = given.get("comments") or [], given.get("total") or 0
        if total > max(_MAX_COMMENTS, len(comments)):
            raise SourceUnavailable(f"{key} has more than {_MAX_COMMENTS:,} comments, which is too many to read")
        if given.get("startAt"):
            comments = []
        while len(comments) < total:
            page = self._get(http, f"issue/{key}/comment?startAt={len(comments)}&maxResults=1000").json()
            if not page["comments"]:  # some were deleted meanwhile
                break
            comments += page["comments"]
        return comments

    def _http(self, timeout: float) -> Http:
        token, email = secret_in(self.token_env), self.email or secret_in(self.email_env)
        credentials = b64encode(f"{email}:{token}".encode()).decode() if email else token
        headers = {"Accept": "application/json"}
        if credentials:
            headers["Authorization"] = f"{'Basic' if email else 'Bearer'} {credentials}"
        return Http(
            deadline=time.monotonic() + timeout,
            pauses=self._pauses,
            ca_file=self.ca_file,
            headers=headers,
            secrets=(token, credentials),
        )

    def _get(self, http: Http, path: str) -> HttpReply:
        host = urlsplit(self.url).hostname or ""
        is_cloud = self.email or self.email_env or host.endswith((".atlassian.net", ".atlassian.com"))
        version = self.api_version or (3 if is_cloud else 2)
        reply = http.get_within(self.url, f"{self.url.rstrip('/')}/rest/api/{version}/{path}")
        login = reply.headers.get("x-seraph-loginreason", "")
        if "AUTHENTICATED_FAILED" in login or "AUTHENTICATION_DENIED" in login:
            raise SourceUnavailable("Jira did not accept the credentials")
        return reply


def _parse(citation: Citation) -> tuple[str, str, str]:
    citation.fields(3)
    key, _, rest = citation.body.partition(":")
    status, _, day = rest.rpartition(":")  # a workflow's status may hold a colon
    if not _KEY.fullmatch(key.strip()):
        raise MalformedCitation("its key is not a project and a number, such as ABC-123")
    if len(status) > _LONGEST_STATUS:
        raise MalformedCitation("its status is too long to be one")
    citation.day(day.strip())
    return key.strip().upper(), status.strip(), day.strip()


def _comparable(status: str) -> list[str]:
    return status.casefold().replace("’", "'").replace("_", " ").split()


def _key_linked(link: str, site: str) -> str | None:
    if (path := path_under(link, site)) is None:
        return None
    if len(path) >= 2 and path[-2] in ("browse", "issues"):
        return path[-1].upper()
    return parse_qs(urlsplit(link).query).get("selectedIssue", [""])[-1].upper()


def _ticket(issue: dict[str, Any], comments: list[Any], cited_key: str, site: str) -> dict[str, str]:
    fields, key = issue["fields"], str(issue.get("key") or cited_key)
    summary, status, updated = fields.get("summary") or "", fields["status"]["name"].strip(), fields["updated"].strip()
    details = {label: _names(fields.get(name)) for name, label in _DETAILS.items()}
    details |= {"Status": status, "Created": (fields.get("created") or "")[:10], "Updated": updated[:10]}
    details["Resolved"] = (fields.get("resolutiondate") or "")[:10]
    parts = [
        f"{key}: {summary}",
        plain_text(fields.get("description")),
        "\n".join(f"{label}: {value}" for label, value in details.items() if value),
        *(plain_text(comment.get("body")) for comment in comments),
    ]
    text = "\n\n".join(filter(None, parts))
    return {"key": key, "summary": summary, "status": status, "updated": updated, "text": text, "site": site}


def _names(value: object) -> str:
    items = value if isinstance(value, list) else [value]
    names = (item.get("displayName") or item.get("name") if isinstance(item, dict) else item for item in items)
    return ", ".join(str(name) for name in names if name)
