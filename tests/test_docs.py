"""Every example in the README and docs/ runs, in order, in one scratch folder for each page.

- `python` blocks run in one namespace. A `text` block right after one is what it must print.
- In `console` blocks, each `$ command` runs and must print the lines under it; `...` stands for any text. It must
  exit with 0, unless `$ echo $?` follows it with another code.
- A block whose info string has `title="name"` is written to that file first.
- `<!-- model says: ["…", "…"] -->` scripts the loopback model that the SDKs' environment variables point at.
- `sh` blocks are not run: they install things or need a real service.
"""

import contextlib
import io
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest

from tests.helpers import judges
from tests.helpers.provider import Say

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PART = re.compile(
    r"(?ms)^<!-- model says: (?P<script>.*?) -->$|^<!-- judge faults: (?P<faults>.*?) -->$"
    r"|^(?P<fence>```+)(?P<info>[^\n]*)\n(?P<body>.*?)^(?P=fence)$"
)
COMMAND = re.compile(r"(?ms)^\$ (.*?)\n(.*?)(?:^\$ echo \$\?\n(\d+)\n|(?=^\$ )|\Z)")
# The frameworks on this page are not installed here; tests/adapters/test_clients.py runs it.
ELSEWHERE = ROOT / "docs" / "clients.md"
RUNNABLE = [
    page
    for page in PAGES
    if page != ELSEWHERE and re.search(r"(?m)^```+(python|console)", page.read_text(encoding="utf-8"))
]


def assert_prints(printed, expected):
    def tidy(text):
        return "\n".join(line.rstrip() for line in text.strip().splitlines())

    assert re.fullmatch(".*?".join(map(re.escape, tidy(expected).split("..."))), tidy(printed), re.S), printed


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, provider, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    for sdk, url in (("OPENAI", provider.url), ("ANTHROPIC", provider.root)):
        monkeypatch.setenv(f"{sdk}_BASE_URL", url)
        monkeypatch.setenv(f"{sdk}_API_KEY", "none")
    monkeypatch.setenv("MODEL", "scripted")
    monkeypatch.setitem(sys.modules, "example", module := types.ModuleType("example"))
    text, printed, printed_until = page.read_text(encoding="utf-8"), "", -1
    for part in PART.finditer(text):
        info, body = part["info"], part["body"]
        if part["script"]:
            provider.says(*(Say(**reply) if isinstance(reply, dict) else reply for reply in json.loads(part["script"])))
        elif part["faults"]:
            provider.judges(judges.faulting(*json.loads(part["faults"])))
        elif title := re.search(r'title="(.+?)"', info):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(body, encoding="utf-8")
        elif info == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(compile(body, page.name, "exec", dont_inherit=True), vars(module))
            printed, printed_until = output.getvalue(), part.end()
        elif info == "text" and printed_until > 0 and not text[printed_until : part.start()].strip():
            assert_prints(printed, body)
        elif info == "console":
            for command, expected, code in COMMAND.findall(body):
                ran = subprocess.run(command, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
                assert_prints(ran.stdout, expected)
                assert (command, ran.returncode) == (command, int(code or 0))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", PART.sub("", page.read_text(encoding="utf-8")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], target


def test_the_rules_page_is_current(capsys):
    runpy.run_path(str(ROOT / "docs/rules_page.py"))
    assert capsys.readouterr().out == (ROOT / "docs/rules.md").read_text(encoding="utf-8"), "run make rules-page"
