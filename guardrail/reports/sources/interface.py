"""What a source is given, and what it gives back. The built-in sources use nothing else."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Protocol, runtime_checkable

from guardrail.text.patterns import pattern
from guardrail.types.errors import GuardrailError

DAY = pattern(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_SHA = pattern(r"[0-9a-fA-F]{7,40}")


class MalformedCitation(GuardrailError):
    """The citation has the wrong shape: `malformed-citation`."""


class SourceNotFound(GuardrailError):
    """The source answered, and does not have what is cited: `source-not-found`."""


class SourceUnavailable(GuardrailError):
    """The source could not say whether the citation is true: `check-failed`."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Citation:
    """One typed citation. A model wrote it, so validate each field before it reaches a path, query or command."""

    body: str
    """What follows the type and its colon."""
    link: str | None = None
    """The address in `[…](address)`."""
    now: datetime
    look_up: Callable[[str], Any]
    """Returns the source's `fetch(key, timeout)`, made once however many citations ask, and cached briefly."""

    @property
    def today(self) -> date:
        """The local day or the UTC day, whichever is earlier, and so is in the future for neither."""
        return min(self.now.date(), self.now.astimezone(UTC).date())

    def fields(self, count: int) -> list[str]:
        """The body cut at its last colons into `count` fields, so that only the first can hold a colon."""
        parts = [part.strip() for part in self.body.rsplit(":", count - 1)]
        if len(parts) != count or not all(parts):
            raise MalformedCitation(f"it needs {count} fields after its type")
        return parts

    def day(self, text: str) -> date:
        """Read a date that exists and is not in the future."""
        if not DAY.fullmatch(text):
            raise MalformedCitation("its date is not written as YYYY-MM-DD")
        try:
            day = date.fromisoformat(text)
        except ValueError:
            raise MalformedCitation(f"there is no day {text}") from None
        if day > max(self.now.date(), self.now.astimezone(UTC).date()):
            raise MalformedCitation(f"{text} is in the future; today is {self.today}")
        return day

    @staticmethod
    def sha(text: str) -> str:
        """Read a commit's hash, whole or shortened, in lower case."""
        if not _SHA.fullmatch(text):
            raise MalformedCitation("its SHA is not 7 to 40 hex digits")
        return text.lower()


@dataclass(frozen=True, kw_only=True)
class Found:
    """What a citation points at, and how the two differ."""

    text: str = field(repr=False)
    """The evidence for the quote, number and support checks."""
    status: str = "exists"
    """Its true state, for the audit log."""
    title: str | None = field(default=None, repr=False)
    url: str | None = None
    mismatches: Sequence[str] = ()
    """Each gives a true value, as in "the status is Closed, not Open": `source-mismatch`."""
    stale: str | None = None
    """Why the citation is too old: `stale-citation`."""
    correction: str | None = None
    """The body that would be true."""
    link_matches: bool | None = None
    """Whether the citation's link leads here. With `None`, the link must be `url`."""


@runtime_checkable
class Source(Protocol):
    """A type of citation. It is shared between threads, and pickled with its guard."""

    @property
    def name(self) -> str:
        """The type, as in `[Name:…]`. Case does not matter."""

    @property
    def format(self) -> str:
        """The whole citation with placeholders, for the prompt and for `help`."""

    def verify(self, citation: Citation) -> Found:
        """Parse the body, call `citation.look_up` and compare. Raise `MalformedCitation` or `SourceNotFound`."""

    def fetch(self, key: str, timeout: float) -> Any:
        """Do the I/O, in at most `timeout` seconds. Raise `SourceNotFound` or `SourceUnavailable`."""


def days_of(timestamp: str) -> list[date]:
    """A date alone may mean the day as the source writes it, which comes first, or the day in UTC."""
    try:
        moment = datetime.fromisoformat(timestamp)
        return [moment.date(), (moment.astimezone(UTC) if moment.tzinfo else moment).date()]
    except (ValueError, OverflowError):
        raise SourceUnavailable("the source gave a time that cannot be read") from None


def staleness(day: date, citation: Citation, max_age_days: int) -> str | None:
    age = (citation.today - day).days
    if age <= max_age_days:
        return None
    return f"it is dated {age} day{'s' * (age != 1)} ago, and the limit is {max_age_days}"
