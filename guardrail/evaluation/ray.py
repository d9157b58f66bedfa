"""Batches as tasks on a Ray cluster. Ray places them, and runs those of a lost worker again."""

from __future__ import annotations

import logging
import os
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from functools import partial
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from guardrail.evaluation.runner import Batch, Finished, MakeExaminer, Pool, examine_in_worker, in_order
from guardrail.types.errors import GuardrailError, InputError, missing_extra

LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
"""On every system, Ray then listens on loopback alone, and does not find its own address by way of a public one."""

_RETRIES = 5
_STORE_BYTES_FOR_EACH_WORKER = 80 * 2**20
_SECONDS_TO_CONNECT = 10


@contextmanager
def ray_pool(address: str, jobs: int) -> Iterator[Pool]:
    """A pool on a Ray cluster. `jobs` is the size of the cluster that `local` starts."""
    with redirect_stdout(sys.stderr), _connected(address, jobs) as ray:  # Ray prints its news where the report goes
        yield partial(_on_ray, ray)


def _on_ray(ray: Any, make: MakeExaminer, batches: Iterator[Batch]) -> Finished:
    task = ray.remote(num_cpus=1, max_retries=_RETRIES)(examine_in_worker)
    try:
        yield from in_order(
            lambda *arguments: task.remote(*arguments).future(),
            lambda: max(1, int(ray.cluster_resources().get("CPU", 0))),
            make,
            batches,
        )
    except ray.exceptions.RayError as error:
        raise _explained(error) from None


def without_api_server() -> AbstractContextManager[object]:
    """With dashboard and statistics off, Ray still starts their process, which asks three clouds' metadata services."""
    return patch("ray._private.node.Node.start_api_server")


@contextmanager
def _connected(address: str, jobs: int) -> Iterator[Any]:
    if find_spec("ray") is None:
        raise missing_extra("--ray", "ray")
    settings: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
    # Under `uv run`, Ray would upload the current folder, with the suite in it, to the cluster.
    environment = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
    if address == "local":
        # Without a token, any user of this machine could run code on the cluster.
        environment |= {**LOOPBACK_ONLY, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        store = _STORE_BYTES_FOR_EACH_WORKER * jobs
        settings |= {"num_cpus": jobs, "num_gpus": 0, "object_store_memory": store, "include_dashboard": False}
        settings["resources"] = {"TPU": 0}  # to count a host's TPUs, Ray would ask Google's metadata service
    elif address != "auto" and _reach(address) in ("127.0.0.1", "::1"):
        environment |= LOOPBACK_ONLY
    with patch.dict(os.environ, environment):  # Ray reads some of it on import
        import ray

        try:
            try:
                with without_api_server():
                    ray.init(address, **settings)
            except (OSError, RuntimeError, ValueError, ImportError, ray.exceptions.RayError) as error:
                raise InputError(f"--ray {address}: {error}") from None
            yield ray
        finally:
            ray.shutdown()


def _reach(address: str) -> str:
    """The IP address that answers there. Ray itself would try for minutes before it said that none does."""
    way_out = 'give the HOST:PORT of a head node, "auto" on one of its nodes, or "local" to start a cluster here'
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError
        with socket.create_connection((parts.hostname, parts.port), _SECONDS_TO_CONNECT) as connection:
            return str(connection.getpeername()[0])
    except ValueError:
        raise InputError(f"--ray {address}: not an address; {way_out}") from None
    except OSError as error:
        raise InputError(f"--ray {address}: nothing answers there ({error.strerror or error}); {way_out}") from None


def _explained(error: Exception) -> GuardrailError:
    cause = getattr(error, "cause", None)
    if isinstance(cause, GuardrailError):
        return InputError(f"on a Ray worker: {cause}") if isinstance(cause, InputError) else cause
    if "No module named" in str(error):
        return InputError("a Ray worker lacks a package; install guardrail, with the same extras, on every node")
    return GuardrailError(f"the Ray cluster could not finish a batch: {cause or error}")
