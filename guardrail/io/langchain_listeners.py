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
