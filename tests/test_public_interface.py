"""The released interface. A line of public_interface.txt may be added, but never changed or removed.

To add what is new: python -m tests.test_public_interface > tests/public_interface.txt
"""

import dataclasses
import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import typer

from guardrail.cli.app import build_app
from guardrail.types.rules import RULES

MODULES = ["", ".audit", ".evaluation", ".langchain", ".legal", ".loading", ".sources", ".support"]
HERE = Path(__file__).parent


def parameters(name, function):
    """One line each, so that adding a parameter changes no line."""
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        kind = f"position {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else parameter.kind.description
        is_plain = isinstance(parameter.default, str | int | float | tuple | None)
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}" if is_plain else " = …"
        if parameter.name != "self" and not parameter.name.startswith("_"):
            yield f"{name}({parameter.name}{default}) {kind}"


def members(name, value):
    yield name
    if inspect.isfunction(value):
        yield from parameters(name, value)
    if not inspect.isclass(value):
        return
    ours = [base for base in value.__mro__ if base.__module__.startswith("guardrail")]
    for base in ours:
        if inspect.isfunction(constructor := vars(base).get("__init__")) and constructor.__name__ == "__init__":
            yield from parameters(name, constructor)
        fields = [field.name for field in dataclasses.fields(base)] if dataclasses.is_dataclass(base) else []
        for member in {*vars(base), *fields}:
            if not member.startswith("_"):
                yield from members(f"{name}.{member}", getattr(value, member, None))


def flags(name, command):
    yield name
    for parameter in command.params:
        yield from (f"{name} {flag}" for flag in parameter.opts)
    for child, subcommand in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {child}", subcommand)


def interface():
    lines = {f"rule {rule}" for rule in RULES} | set(flags("$ guardrail", typer.main.get_command(build_app())))
    for module in (import_module(f"guardrail{name}") for name in MODULES):
        for name in module.__all__:
            lines.update(members(f"{module.__name__}.{name}", getattr(module, name)))
    return sorted(lines)


def test_the_interface_is_the_pinned_one():
    assert interface() == (HERE / "public_interface.txt").read_text(encoding="utf-8").splitlines()


def test_a_first_check_imports_no_dependency():
    script = "import sys, guardrail; guardrail.check('It is 5 [1].', ['5']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"openai", "jsonschema", "tiktoken", "rich", "typer", "tenacity", "httpx2", "asyncio"} & set(loaded)


if __name__ == "__main__":
    print(*interface(), sep="\n")
