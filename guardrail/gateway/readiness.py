"""What a worker does before its first request, so that no client waits for it and no fault waits for a client."""

from __future__ import annotations

import os

from guardrail._guard import Guard
from guardrail.audit.log import open_private
from guardrail.engine.exchange import Exchange
from guardrail.engine.gate import Draft
from guardrail.engine.steps import run
from guardrail.types.errors import InputError

# The claim rewords its source, so that a support model is asked about it.
_SOURCE = "The ferry leaves the harbour every 20 minutes, and the crossing is free for children."
_ANSWER = "Children pay nothing for the ferry crossing, which starts every 20 minutes [1]."


def get_ready(guard: Guard) -> None:
    if isinstance(guard.audit, str | os.PathLike):
        try:
            open_private(guard.audit).close()
        except OSError as error:
            raise InputError(f"the audit log {guard.audit} cannot be written: {error.strerror}") from None
    if guard.profile != "answer":  # the others would look the citation up
        return
    if guard.support == "judge":  # it needs a client's model and key, so only the rules are loaded
        guard = Guard()
    result, _ = run(Exchange(guard._policy, "", [_SOURCE]).check_silently(Draft([_ANSWER])))
    for finding in result.findings:
        if finding.rule == "check-failed":
            raise InputError(f"{finding.message}: {finding.help}")
    result.to_dict()
