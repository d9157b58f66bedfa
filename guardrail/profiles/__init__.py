"""A profile is a prompt, a gate that parses, and a list of validators. Each is imported on first use."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from guardrail._chain import Validator
    from guardrail._gate import Gate
    from guardrail._options import Options

PROFILE_NAMES = ("answer", "review", "report")


class Profile(NamedTuple):
    name: str
    """Also the name of its file in prompts/."""
    gate: type[Gate]
    validators: Callable[[Options], Sequence[Validator]]
    needs_evidence: bool = True
    """Whether a wrapped call must pass `evidence=`."""
    refuses_without_evidence: bool = False
    is_prose: bool = True
    """Whether it can be released sentence by sentence."""
    prompt_values: Callable[[Options], Mapping[str, str]] = lambda options: {}
    """What its prompt has slots for, beside `{refusal}`."""


@cache
def load_profile(name: str) -> Profile:
    profile: Profile = import_module(f"{__name__}._{name}").PROFILE
    return profile
