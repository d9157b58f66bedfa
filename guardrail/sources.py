"""The live sources that a report's typed citations are verified against, and the interface for one of your own."""

from guardrail.reports.sources.code import Code
from guardrail.reports.sources.docs import Docs
from guardrail.reports.sources.env import Env, Environment
from guardrail.reports.sources.github import GitHub
from guardrail.reports.sources.interface import (
    Citation,
    Found,
    MalformedCitation,
    Source,
    SourceNotFound,
    SourceUnavailable,
)
from guardrail.reports.sources.jira import Jira
from guardrail.reports.sources.settings import Limits

__all__ = [
    "Citation",
    "Code",
    "Docs",
    "Env",
    "Environment",
    "Found",
    "GitHub",
    "Jira",
    "Limits",
    "MalformedCitation",
    "Source",
    "SourceNotFound",
    "SourceUnavailable",
]
