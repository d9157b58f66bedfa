"""The prompts, schemas and web pages that ship with the package."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


@cache
def _read(folder: str, name: str) -> str:
    # A wheel holds the folders inside the package; a checkout holds them beside it.
    root = _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, folder)) else os.path.dirname(_PACKAGE)
    with open(os.path.join(root, folder, name), encoding="utf-8") as file:
        return file.read().rstrip("\n")


def fill(template: str, **values: str) -> str:
    """Replace each `{name}` in one pass, so that braces in a value, or in JSON examples, stay as they are."""
    pieces = [*_slots(template)]
    for index in range(1, len(pieces), 2):
        pieces[index] = values.get(pieces[index], f"{{{pieces[index]}}}")
    return "".join(pieces)


@lru_cache(maxsize=64)
def _slots(template: str) -> tuple[str, ...]:
    """Text and the names of slots, in turn."""
    return tuple(re.split(r"\{(\w+)\}", template))


def prompt_text(name: str, /, **values: str) -> str:
    return fill(_read("prompts", f"{name}.txt"), **values)


def schema(name: str) -> dict[str, Any]:
    import json

    loaded: dict[str, Any] = json.loads(_read("schemas", f"{name}.schema.json"))
    return loaded


@cache
def schema_validator(name: str) -> Validator:
    """References to sibling files, such as `evidence.schema.json`, resolve locally and never over the network."""
    from jsonschema import Draft202012Validator
    from referencing import Registry, Resource

    @cache
    def sibling(uri: str) -> Resource[Any]:
        return Resource.from_contents(schema(os.path.basename(uri).removesuffix(".schema.json")))

    return Draft202012Validator(schema(name), registry=Registry(retrieve=sibling))  # type: ignore[call-arg]


def page_file(package: str, name: str) -> str:
    """A file in the `page` folder of `package`."""
    return files(package).joinpath("page", name).read_text(encoding="utf-8")


def page_style(package: str) -> str:
    """The shared colours, type, badges and claim highlights, and then the package's own `page.css`."""
    return page_file(__package__, "base.css") + page_file(package, "page.css")


def script_hash(script: str) -> str:
    """What follows `sha256-` in a Content-Security-Policy that lets this inline script run."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
