"""No slip, crash or full disk destroys a file."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from guardrail import InputError
from guardrail.io.writing import FileKind, check_output, write_file

PAGE = FileKind("an HTML report", (".html",), (b"<!doctype html>",))
PROGRAM = """
import os, resource, signal, sys
from pathlib import Path
from guardrail.io.writing import FileKind, write_file
with write_file(Path(sys.argv[1]), FileKind("a page", (".html",)), inputs=[Path("-")]) as file:
    {}
"""


def write(path, text="new", inputs=()):
    with write_file(path, PAGE, inputs=inputs) as file:
        file.write(text)


def in_a_process(path, body, stdin=subprocess.DEVNULL):
    command = [sys.executable, "-c", PROGRAM.format(body), path]
    return subprocess.run(command, stdin=stdin, capture_output=True, text=True)


@pytest.fixture
def report(tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    return path


def test_a_new_file_gets_its_folders_and_the_usual_mode(tmp_path, report):
    write(path := tmp_path / "a" / "b" / "any.name", "é\r\n")
    assert path.read_bytes() == "é\r\n".encode()
    assert path.stat().st_mode == report.stat().st_mode


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_the_mode_is_kept_and_the_draft_is_private(report, mode):
    report.chmod(mode)
    with write_file(report, PAGE, inputs=[None]) as file:
        file.buffer.write(b"new")
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
    assert (report.read_text(), stat.S_IMODE(report.stat().st_mode)) == ("new", mode)
    assert os.listdir(report.parent) == [report.name]


def test_a_killed_write_leaves_the_earlier_file(report):
    ended = in_a_process(report, "file.write('x' * 100_000); file.flush(); os.kill(os.getpid(), signal.SIGKILL)")
    assert (ended.returncode, report.read_text()) == (-signal.SIGKILL, "old")


@pytest.mark.parametrize("size", [100, 100_000], ids=["fails on closing", "fails on writing"])
def test_a_full_disk_leaves_the_earlier_file_and_no_draft(report, size):
    ended = in_a_process(report, f"resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)); file.write('x' * {size})")
    assert f"InputError: {report}: cannot be written: File too large" in ended.stderr
    assert (report.read_text(), os.listdir(report.parent)) == ("old", [report.name])


def test_an_interrupted_write_makes_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), write_file(tmp_path / "new.html", PAGE, inputs=()):
        raise KeyboardInterrupt
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_refused_under_any_name(report, link):
    link(report, other := report.with_name("other.html"))
    with pytest.raises(InputError, match="is an input"):
        write(other, inputs=[report])


def test_standard_input_is_an_input(report):
    with report.open() as stdin:
        assert "is an input" in in_a_process(report, "pass", stdin).stderr
    assert report.read_text() == "old"


def test_a_file_of_another_kind_is_refused_even_behind_a_link(tmp_path):
    (suite := tmp_path / "suite.jsonl").write_text("{}")
    (link := tmp_path / "link.html").symlink_to(suite)
    for path in (suite, link):
        with pytest.raises(InputError, match="exists and is not an HTML report"):
            write(path)
    assert suite.read_text() == "{}"


@pytest.mark.parametrize("earlier", ["", "<!doctype html>old"])
def test_an_empty_file_or_an_earlier_output_is_replaced_under_any_name(tmp_path, earlier):
    (path := tmp_path / "report").write_text(earlier)
    write(path)
    assert path.read_text() == "new"


def test_a_link_stays_a_link(report):
    (link := report.with_name("latest.html")).symlink_to(report)
    write(link)
    assert link.is_symlink()
    assert report.read_text() == "new"


def test_a_pipe_is_written_directly():
    assert in_a_process(Path("/dev/stdout"), "file.write('new')").stdout == "new"


def test_impossible_places_are_refused_beforehand(tmp_path, report):
    new = tmp_path / "new.html"
    for path, reason in [(tmp_path, "is a folder"), (report / "a.html", "cannot be written"), (new, "two outputs")]:
        with pytest.raises(InputError, match=reason):
            check_output(path, PAGE, inputs=(), other_outputs=[new])
