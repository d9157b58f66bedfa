"""A policy that TOML cannot spell, such as one with a judge or your own validators: a Python file that sets `guard`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from guardrail._guard import Guard
from guardrail._types.errors import InputError
from guardrail.evaluation._replay import policy_of


class PythonPolicy(dict[str, Any]):
    """Its options. A model's client cannot be pickled, so a worker is sent the source and runs it again."""

    def __init__(self, path: Path, source: str) -> None:
        super().__init__(policy_of(_guard_in(path, source)), sources=())
        self._origin = path.absolute(), source

    def __reduce__(self) -> tuple[Any, ...]:
        return PythonPolicy, self._origin


def is_python(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".py"


def _guard_in(path: Path, source: str) -> Guard:
    module = sys.modules["guardrail_policy"] = ModuleType("guardrail_policy")
    module.__file__ = str(path)
    if (folder := str(path.absolute().parent)) not in sys.path:  # as for a script, its neighbours can be imported
        sys.path.append(folder)
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{path}: cannot be run: {type(error).__name__}: {error}") from error
    if not isinstance(guard := vars(module).get("guard"), Guard):
        raise InputError(f"{path}: it sets no guard; end it with a line such as guard = Guard(support=...)")
    return guard
