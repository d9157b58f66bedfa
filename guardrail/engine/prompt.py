"""The evidence-only prompt, cut to fit `max_evidence_tokens`, and the request to mend a draft."""

from __future__ import annotations

import re
import threading
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from guardrail.engine.conversation import Message as Message
from guardrail.engine.conversation import blocks_of, field_of, last_question
from guardrail.io.resources import prompt_text
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence, byte_length
from guardrail.types.result import Result

if TYPE_CHECKING:
    from tiktoken import Encoding

_ENCODING = "o200k_base"
# tiktoken's merging is quadratic in the length of a run without spaces.
_CHUNK = 4_000


class Prompt(NamedTuple):
    instructions: str
    about_tools: str = ""
    example: Sequence[Message] = ()
    about_conversation: str = ""

    def text(self, offers_tools: bool) -> str:
        return f"{self.instructions}\n\n{self.about_tools}" if offers_tools and self.about_tools else self.instructions


_INVISIBLE = r"[\u00ad\u200b-\u200f\u2060\ufeff]*+"
_TAG = "".join(letter + _INVISIBLE for letter in "evidence")
# Our own tag, and the special tokens of chat templates. Other markup is left alone so that it can be quoted.
_DELIMITER = pattern(
    rf"[<＜﹤](?=[\s/／\u200b-\u200f]{{0,200}}+{_TAG}|[|｜]|/?(?:s>|<?sys>|start_of_turn|end_of_turn))", re.I
)
_LOOKS_LIKE_ITEM = pattern(r"(?m)^(?=[ \t]{0,8}\[[^\[\]\n]{1,80}\])")
_MAX_FAULTS_LISTED = 20
CACHE_POINTS = ("cache_control", "prompt_cache_breakpoint", "cachePoint")


def render_item(item: Evidence) -> str:
    """One item of evidence as the model sees it.

    No text in an item can close its delimiter, or open a line as another item would.
    """
    name, text = _attribute(item.id), _without_delimiters(item.text)
    if "[" in text:
        text = _LOOKS_LIKE_ITEM.sub(r"\\", text)
    title = f' title="{_attribute(item.title)}"' if item.title else ""
    url = f' url="{_attribute(item.url)}"' if item.url else ""
    return f'<evidence id="{name}"{title}{url}>\n[{name}] {text}\n</evidence>'


def _without_delimiters(text: str) -> str:
    return _DELIMITER.sub("&lt;", text) if "<" in text or "＜" in text or "﹤" in text else text


def _attribute(value: str) -> str:
    if value.isalnum():
        return value
    return (
        _without_delimiters(" ".join(value.splitlines()))
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace('"', "&quot;")
    )


def with_instructions(system: Any, prompt: Prompt, *, offers_tools: bool, text_type: str = "text") -> Any:
    """The caller's system prompt, as text or as blocks, and then ours."""
    ours = prompt.text(offers_tools)
    if not system or isinstance(system, str):
        return f"{system}\n\n{ours}" if system else ours
    return [*_listed(system, "a system prompt"), {"type": text_type, "text": ours}]


def _listed(content: object, what: str) -> list[Any]:
    if isinstance(content, Mapping) or not isinstance(content, Iterable):
        raise InputError(f"{what} must be text or a list of blocks, not {type(content).__name__}")
    return list(content)


def ground(
    messages: Sequence[Any],
    prompt: Prompt,
    evidence: Iterable[Evidence],
    *,
    offers_tools: bool = False,
    wants_example: bool = True,
    text_type: str = "text",
) -> list[Any]:
    """A new list with our instructions and the evidence. Many chat templates take one system message, and no more."""
    items = list(evidence)
    grounded = with_evidence(messages, items, text_type=text_type)
    start = next((n for n, message in enumerate(grounded) if not _is_system(message)), len(grounded))
    first, *others = grounded[:start] or [{"role": "system"}]
    content = with_instructions(first.get("content"), prompt, offers_tools=offers_tools, text_type=text_type)
    # Small models follow an example only as a turn of its own. In a history, it would pass for something the user said.
    shows_example = wants_example and items and start == len(grounded) - 1 and not offers_tools
    return [{**first, "content": content}, *others, *(prompt.example if shows_example else ()), *grounded[start:]]


def with_evidence(
    messages: Sequence[Any], evidence: Iterable[Evidence], *, text_type: str = "text", goes_last: bool = False
) -> list[Any]:
    """Add the evidence to the messages.

    Evidence goes with the question, not into the system prompt, so that it carries no authority.

    It differs from call to call, so it never goes before a point up to which the caller has the prompt cached. In a
    tool loop that point moves on and the evidence must not, so a point in any message counts.
    """
    copied, rendered = list(messages), "\n".join(map(render_item, evidence))
    if not rendered:
        return copied
    if (index := last_question(copied)) is None:
        return [*copied, {"role": "user", "content": rendered}]
    content = copied[index].get("content") or ""
    content = content if isinstance(content, str) else _listed(content, "a message's content")
    copied[index] = {**copied[index], "content": content}
    goes_last = goes_last or any(map(_has_cache_point, copied))
    if isinstance(content, str) and not (goes_last and content):
        content = prompt_text("question", evidence=rendered, question=content)
    elif goes_last:
        own = [{"type": text_type, "text": content}] if isinstance(content, str) else content
        content = [*own, {"type": text_type, "text": rendered}]
    else:
        content = [{"type": text_type, "text": prompt_text("question", evidence=rendered, question="")}, *content]
    copied[index]["content"] = content
    return copied


def _has_cache_point(message: object) -> bool:
    holders = (message, *blocks_of(field_of(message, "content")))
    return any(field_of(holder, name) for holder in holders for name in CACHE_POINTS)


def as_messages(given: object) -> list[Any]:
    """A question or a conversation as a list that can be read twice."""
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise InputError(f"messages must be a question or a list of messages, not {type(given).__name__}")
    return [
        {**message, "content": list(message["content"])}
        if isinstance(message, Mapping) and hasattr(message.get("content"), "__next__")
        else message
        for message in given
    ]


def repair_turn(result: Result, refusal: str, draft: str | None = None) -> list[Message]:
    errors = [finding for finding in result.findings if finding.severity == "error"][:_MAX_FAULTS_LISTED]
    faults = "\n".join(
        f"- {' '.join(result.draft[slice(*finding.span)][:300].split())!r}: {finding.message}. To mend it: "
        f"{finding.help or 'reword or remove it'}."
        for finding in errors
    )
    return [
        {"role": "assistant", "content": (result.draft if draft is None else draft).strip() or "(nothing)"},
        {"role": "user", "content": prompt_text("repair", faults=faults, refusal=refusal)},
    ]


def _is_system(message: object) -> bool:
    return isinstance(message, Mapping) and message.get("role") in ("system", "developer")


class Vocabulary:
    """Loads tiktoken's vocabulary in a thread that nobody has to wait for, since its download has no timeout."""

    def __init__(self, patience: float = 5.0) -> None:
        self._patience = patience
        self._lock = threading.Lock()
        self._loader: threading.Thread | None = None
        self._deadline = 0.0
        self._encoding: Encoding | None = None
        self._has_warned = False

    def get(self) -> Encoding | None:
        with self._lock:
            if self._loader is None:
                self._deadline = time.monotonic() + self._patience
                self._loader = threading.Thread(target=self._load, name="guardrail-tiktoken", daemon=True)
                self._loader.start()
        self._loader.join(max(0.0, self._deadline - time.monotonic()))
        with self._lock:
            should_warn = self._encoding is None and not self._has_warned
            self._has_warned = self._has_warned or should_warn
        if should_warn:
            warnings.warn(
                "tiktoken's vocabulary could not be loaded, so evidence is counted at one token a byte, which drops "
                "more than needed; set TIKTOKEN_CACHE_DIR to a folder that holds it",
                RuntimeWarning,
                stacklevel=2,
            )
        return self._encoding

    def _load(self) -> None:
        try:
            import tiktoken

            self._encoding = tiktoken.get_encoding(_ENCODING)
        except Exception:  # any failure has the same remedy, which `get` gives
            return


_vocabulary = Vocabulary()


def surely_fits(items: Sequence[str], budget: int) -> bool:
    """Whether the evidence fits without counting tokens, since no token is shorter than a byte."""
    return sum(map(byte_length, items)) <= budget


def count_fitting(items: Sequence[str], budget: int) -> int:
    """How many of the items, from the first, fit together."""
    encoding = _vocabulary.get()
    for kept, item in enumerate(items):
        for start in range(0, len(item), _CHUNK):
            chunk = item[start : start + _CHUNK]
            budget -= len(encoding.encode_ordinary(chunk)) if encoding else byte_length(chunk)
            if budget < 0:
                return kept
    return len(items)
