"""Keeping a draft from LangChain's listeners: callbacks, `astream_events` and LangGraph's streams."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config


def quiet_config(config: RunnableConfig | None) -> RunnableConfig:
    """The caller's config without its callbacks, and without the handles that let LangGraph listen in."""
    given = config or var_child_runnable_config.get() or {}
    configurable = {key: value for key, value in given.get("configurable", {}).items() if not key.startswith("__")}
    return {"callbacks": [], "tags": given.get("tags", []), "configurable": configurable}


def middleware_config() -> RunnableConfig:
    """As `quiet_config`, with the handles that `interrupt`, `get_store` and `get_stream_writer` need.

    The graph's own stream stays out, since a graph that is called inside would copy its drafts to that.
    """
    given = (var_child_runnable_config.get() or {}).get("configurable", {})
    return {**quiet_config(None), "configurable": {key: given[key] for key in given if key != "__pregel_stream"}}


@contextmanager
def unobserved(config: RunnableConfig) -> Iterator[None]:
    """Keep the caller's callbacks from the calls inside.

    An inner model inherits callbacks through a context variable, whatever config it is passed.
    """
    token = var_child_runnable_config.set(config)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def quietly(function: Callable[[], Any], config: RunnableConfig, in_async: bool) -> Any:
    async def awaited() -> Any:
        with unobserved(config):
            return await function()

    if in_async:
        return awaited()
    with unobserved(config):
        return function()


def quiet_stream(chunks: Any, config: RunnableConfig) -> Iterator[Any]:
    try:
        while (chunk := quietly(lambda: next(chunks, None), config, False)) is not None:
            yield chunk
    finally:
        quietly(chunks.close, config, False)
