"""`--ray`, on real clusters that listen on loopback alone."""

import json
import os
import pickle
import secrets
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from guardrail import InputError, __version__
from guardrail.evaluation.ray import LOOPBACK_ONLY, without_api_server
from guardrail.evaluation.runner import Batch, _examiner_from, examine_in_worker, in_order
from tests.evaluation.rows import CASCADE, doubtful, row, shop

needs_ray = pytest.mark.skipif(not find_spec("ray") or sys.platform != "linux", reason="needs the ray extra and /proc")


@pytest.fixture(scope="module")
def environment():
    with TemporaryDirectory(dir="/tmp") as folder, pytest.MonkeyPatch.context() as patch:  # a socket's path is short
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        for name, value in {**LOOPBACK_ONLY, **token, "RAY_USAGE_STATS_ENABLED": "0", "RAY_TMPDIR": folder}.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module")
def head(environment):
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        with without_api_server():
            add_node(cluster, include_dashboard=False)
        yield cluster
    finally:
        cluster.shutdown()


@pytest.fixture
def second_node(head):
    return next(iter(head.worker_nodes), None) or add_node(head)


def add_node(cluster, **settings):
    return cluster.add_node(num_cpus=1, object_store_memory=80 * 2**20, node_ip_address="127.0.0.1", **settings)


def descendants(pid):
    with suppress(OSError):
        children = [int(n) for file in Path(f"/proc/{pid}/task").glob("*/children") for n in file.read_text().split()]
        return [*children, *(each for child in children for each in descendants(child))]
    return []


def command_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text()
    return ""


def busy_worker(node, run):
    """Ray names a worker's process after the task that it is running."""
    while run.poll() is None:
        for pid in descendants(node.all_processes["raylet"][0].process.pid):
            if command_of(pid).startswith("ray::examine_in_worker"):
                return pid
        time.sleep(0.02)
    pytest.fail("the node was given no work")


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    """Runs the command. Gives its exit code and all three reports, and then those of one process."""
    folder = tmp_path_factory.mktemp("ray")
    rows = [{**case, "id": f"{case['id']}-{n}", "model": f"m{n % 3}"} for n in range(600) for case in shop(n % 7)]
    rows[1234]["label"] = "so-so"
    (folder / "suite.jsonl").write_text("".join(json.dumps(case) + "\n" for case in rows), encoding="utf-8")
    (folder / "policy.toml").write_text('support = "lexical"', encoding="utf-8")
    command = "eval suite.jsonl --config policy.toml --skip-bad --json --html r.html --junit r.xml".split()

    def run(*options, meanwhile=lambda process: None):
        reports = [folder / name for name in ("r.json", "r.html", "r.xml")]
        for path in reports:
            path.unlink(missing_ok=True)
        with reports[0].open("w") as out:
            process = subprocess.Popen([sys.executable, "-m", "guardrail", *command, *options], stdout=out, cwd=folder)
        try:
            meanwhile(process)
            return process.wait(600), [path.read_bytes() for path in reports]
        finally:
            process.kill()

    alone = run("--jobs", "1")
    assert b'"cases": 2399' in alone[1][0]
    return lambda *options, **hooks: (run(*options, **hooks), alone)


@needs_ray
@pytest.mark.ray
def test_two_nodes_give_the_report_of_one_process(replay, head, second_node):
    def both_work(run):
        assert busy_worker(head.head_node, run) != busy_worker(second_node, run)

    on_ray, alone = replay("--ray", head.address, meanwhile=both_work)
    assert on_ray == alone


@needs_ray
@pytest.mark.ray
def test_a_killed_worker_changes_nothing(replay, head, second_node):
    on_ray, alone = replay(
        "--ray", head.address, meanwhile=lambda run: os.kill(busy_worker(second_node, run), signal.SIGKILL)
    )
    assert on_ray == alone


@needs_ray
@pytest.mark.ray
def test_a_lost_node_changes_nothing(replay, head, second_node):
    def lose_node(run):
        busy_worker(second_node, run)
        head.remove_node(second_node, allow_graceful=False)

    on_ray, alone = replay("--ray", head.address, meanwhile=lose_node)
    assert on_ray == alone


@needs_ray
@pytest.mark.ray
@pytest.mark.parametrize("command", ["eval --config cascade.py", "tune --max-false-blocks 0.1 --out tuned.toml"])
def test_a_cascade_and_tune_give_the_figures_of_one_process(head, suite, config, tmp_path, command):
    config(CASCADE, "cascade.py")
    arguments = [sys.executable, "-m", "guardrail", *command.split(), suite(*doubtful(15), *shop(1)), "--json"]
    on_ray, alone = (
        subprocess.run([*arguments, *options], cwd=tmp_path, capture_output=True, timeout=600).stdout
        for options in (["--ray", head.address], ["--jobs", "1"])
    )
    assert on_ray == alone and json.loads(alone)


@needs_ray
@pytest.mark.ray
def test_a_judged_run_on_a_local_cluster_gives_the_report_of_one_process(suite, provider, tmp_path):
    path = suite(*(case for number in range(60) for case in shop(number)))
    command = [sys.executable, "-m", "guardrail", "eval", path, "--json", "--model", "m", "--base-url", provider.url]
    on_ray, alone = (
        subprocess.run([*command, "--jobs", "1", *options], cwd=tmp_path, capture_output=True, timeout=600).stdout
        for options in (["--ray", "local"], [])
    )
    assert on_ray == alone and json.loads(alone)["checked_by"] == {"judge": 240}
    assert len(provider.judge_requests) == 240


# Ray is loaded only by the pool, as in the command. Its host is made to look as if it had TPUs, and its requests to
# the metadata service are noted in place of being sent.
ON_A_TPU_HOST = """
from unittest.mock import patch
from guardrail.evaluation import ray as ours

real = ours.without_api_server
def prepared():
    from ray._private import ray_constants
    from ray._private.accelerators import tpu
    patch.object(tpu.TPUAcceleratorManager, "get_current_node_num_accelerators", lambda: 4).start()
    patch.object(tpu, "_get_tpu_metadata", lambda key: asked.append(key)).start()
    uploads.append(ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV)
    return real()

asked, uploads, ours.without_api_server = [], [], prepared
with ours.ray_pool("local", 1):
    pass
print(asked, uploads)
"""


@needs_ray
@pytest.mark.ray
def test_a_local_cluster_uploads_no_folder_and_asks_no_metadata_service():
    ran = subprocess.run([sys.executable, "-c", ON_A_TPU_HOST], capture_output=True, text=True, timeout=600)
    assert ran.stdout == "[] [False]\n", ran.stderr


def listening_addresses(pids):
    sockets = set()
    for link in (link for pid in pids for link in Path(f"/proc/{pid}").glob("fd/*")):
        with suppress(OSError):
            sockets.add(os.readlink(link))
    lines = [line.split() for table in ("tcp", "tcp6") for line in Path("/proc/net", table).read_text().splitlines()]
    return {cells[1].split(":")[0] for cells in lines if cells[3] == "0A" and f"socket:[{cells[9]}]" in sockets}


@needs_ray
@pytest.mark.ray
def test_a_local_cluster_keeps_to_loopback_and_ends_with_the_run(replay, environment, monkeypatch):
    for name in (*LOOPBACK_ONLY, "RAY_USAGE_STATS_ENABLED", "RAY_AUTH_MODE", "RAY_AUTH_TOKEN"):
        monkeypatch.delenv(name)
    started, addresses = {}, set()

    def watch(run):
        while run.poll() is None:
            started.update({pid: command for pid in descendants(run.pid) if (command := command_of(pid))})
            with suppress(OSError):
                addresses.update(listening_addresses([run.pid, *started]))
            time.sleep(0.5)

    on_ray, alone = replay("--ray", "local", "--jobs", "1", meanwhile=watch)
    assert on_ray == alone
    assert addresses and addresses <= {"0100007F", f"{'0' * 16}FFFF00000100007F", f"{'0' * 24}01000000"}
    assert not any("dashboard/dashboard.py\0" in command for command in started.values())
    deadline = time.monotonic() + 60
    while any(map(command_of, started)) and time.monotonic() < deadline:
        time.sleep(0.5)
    assert started and not any(map(command_of, started))


@needs_ray
def test_a_bad_address_is_refused_at_once(cli, suite):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        causes = {"head": "not an address", f"127.0.0.1:{closed.getsockname()[1]}": "nothing answers there"}
        for address, cause in causes.items():
            ran = cli("eval", suite(row("grounded")), "--ray", address)
            assert ran.code == 2 and cause in ran.err


def test_ray_is_an_extra_that_is_imported_only_when_asked_for(cli, suite, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert cli("eval", suite(row("grounded"))).code == 0
    ran = cli("eval", suite(row("grounded")), "--ray", "local")
    assert ran.code == 2 and '"ray" extra' in ran.err


def test_a_worker_sets_up_once_and_must_be_of_the_same_version():
    batch, recipe = Batch(0, "suite.jsonl", [], 0), pickle.dumps(partial(object))
    _examiner_from.cache_clear()
    assert [examine_in_worker(__version__, recipe, batch) for _ in range(3)] == [[]] * 3
    assert _examiner_from.cache_info().misses == 1
    with pytest.raises(InputError, match="install the same on every node"):
        examine_in_worker("0", recipe, batch)


def test_only_a_few_batches_are_read_ahead():
    submitted = []

    def submit(version, recipe, batch):
        submitted.append(batch.read)
        (future := Future()).set_result([])
        return future

    batches = (Batch(0, "suite.jsonl", [], number) for number in range(100))
    ahead = [len(submitted) - batch.read for batch, _ in in_order(submit, lambda: 2, object, batches)]
    assert len(ahead) == 100 and max(ahead) == 7
