"""The live sources that a report's typed citations are verified against, and the interface for one of your own."""

from guardrail.sources._code import Code
from guardrail.sources._docs import Docs
from guardrail.sources._env import Env, Environment
from guardrail.sources._github import GitHub
from guardrail.sources._interface import Citation, Found, MalformedCitation, Source, SourceNotFound, SourceUnavailable
from guardrail.sources._jira import Jira
from guardrail.sources._settings import Limits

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
