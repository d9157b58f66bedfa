"""The files of the web pages that ship with the package, and the look that they share."""

from __future__ import annotations

import base64
import hashlib
from importlib.resources import files


def page_file(package: str, name: str) -> str:
    """A file in the `page` folder of `package`."""
    return files(package).joinpath("page", name).read_text(encoding="utf-8")


def page_style(package: str) -> str:
    """The shared colours, type, badges and claim highlights, and then the package's own `page.css`."""
    return page_file(__package__, "base.css") + page_file(package, "page.css")


def script_hash(script: str) -> str:
    """What follows `sha256-` in a Content-Security-Policy that lets this inline script run."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
