import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from guardrail import Guard
from guardrail.audit import verify

WRITER = """
import sys, guardrail
guard = guardrail.Guard(audit=sys.argv[1])
for number in range(int(sys.argv[2])):
    guard.check("It opens [1].", ["It opens."])
    print(number, flush=True)
"""


def write(path, times=1):
    guard = Guard(audit=path)
    for _ in range(times):
        guard.check("It opens [1].", ["It opens."])


@pytest.fixture
def log(tmp_path):
    write(tmp_path / "audit.jsonl", 3)
    return tmp_path / "audit.jsonl"


def faults(path, **options):
    return [fault[:2] for fault in verify(path, **options).faults]


def test_threads_and_processes_share_a_file(tmp_path):
    path = tmp_path / "log"
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, "40"], stdout=subprocess.PIPE) for _ in range(2)]
    writers[0].stdout.readline()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, [path] * 4, [20] * 4))
    for writer in writers:
        writer.communicate()
    assert (faults(path), verify(path).records) == ([], 2 * 160)


def test_a_killed_writer_loses_no_finished_record(tmp_path):
    path = tmp_path / "log"
    with subprocess.Popen([sys.executable, "-c", WRITER, path, "100000"], stdout=subprocess.PIPE) as writer:
        seen = [writer.stdout.readline() for _ in range(20)]
        writer.kill()
        seen += writer.stdout.readlines()
    write(path)
    assert verify(path).records >= 2 * (len(seen) + 1)
    assert {kind for kind, _ in faults(path)} <= {"torn"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_full_disk_leaves_no_part_of_a_decision(log):
    before = log.read_bytes()
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({len(before) + 600},) * 2)"
    ran = subprocess.run([sys.executable, "-B", "-c", limit + WRITER, log, "1"], capture_output=True, text=True)
    assert (ran.stdout, log.read_bytes()) == ("", before)
    assert "nothing was released" in ran.stderr


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda lines: lines, []),
        (lambda lines: [line.replace("\n", "\r\n\r\n") for line in ["\ufeff" + lines[0], *lines[1:]]], []),
        (lambda lines: [*lines[:2], lines[2].replace("PASS", "FAIL"), *lines[3:]], [("altered", 3)]),
        (lambda lines: [*lines[:5], lines[5].replace("grounded", "blocked")], [("altered", 6)]),
        (lambda lines: [*lines[:2], lines[2].replace("{", '{"action": "x", '), *lines[3:]], [("altered", 3)]),
        (lambda lines: [*lines[:2], lines[2][5:], *lines[3:]], [("altered", 3)]),
        (lambda lines: [*lines[:2], "{}\n", *lines[2:]], [("altered", 3)]),
        (lambda lines: [*lines[:2], *lines[1:]], [("altered", 3)]),
        (lambda lines: [*lines[:2], lines[2][:80] + "\n", *lines[3:]], [("altered", 3)]),
        (lambda lines: ["# checked\n", *lines], [("altered", 1)]),
        (lambda lines: lines[1:], [("removed", 1)]),
        (lambda lines: [*lines[:2], *lines[4:]], [("removed", 3)]),
        (lambda lines: lines[:5], [("removed", 6)]),
        (lambda lines: [*lines[:5], lines[5][:80]], [("torn", 6)]),
    ],
)
def test_the_record_at_fault_is_named(log, edit, expected):
    log.write_bytes("".join(edit(log.read_text().splitlines(keepends=True))).encode())
    assert faults(log) == expected


def test_any_changed_byte_is_noticed(log):
    first, second, *_ = log.read_bytes().splitlines(keepends=True)
    for place in range(len(second) - 1):
        log.write_bytes(first + second[:place] + b"~" + second[place + 1 :])
        assert faults(log)[0][1] == 2


def test_writing_goes_on_after_a_torn_record(log):
    log.write_bytes(log.read_bytes()[:-100])
    write(log)
    assert (faults(log), verify(log).records) == ([("torn", 6)], 7)
    log.write_text(log.read_text().replace('"sequence": 7', '"sequence": 8'))
    assert faults(log) == [("torn", 6), ("altered", 8)]


def test_a_record_that_lacks_only_its_line_end_is_whole(log):
    log.write_bytes(log.read_bytes()[:-1])
    write(log)
    assert (faults(log), verify(log).records) == ([], 8)


def test_only_a_head_kept_elsewhere_shows_that_the_end_was_cut(log):
    head = verify(log).head
    assert head == json.loads(log.read_text().splitlines()[-1])["hash"]
    write(log)
    assert faults(log, head=head) == []
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:4]))
    assert (faults(log), faults(log, head=head)) == ([], [("removed", 5)])
