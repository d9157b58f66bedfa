"""Comparing a citation's day with a source's timestamps and with the clock."""

from __future__ import annotations

from datetime import UTC, date, datetime

from guardrail.sources._interface import Citation, SourceUnavailable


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
