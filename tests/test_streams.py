import asyncio

import pytest

from guardrail import REFUSAL, Finding, Guard, GuardrailError, InputError, result_of
from tests.helpers.laws import NOTICE

EVIDENCE = {"1": "The shop shuts at six.", "2": "Parking is free."}
A, B, BAD = "The shop shuts at six [1].", "Parking is free [2].", "Unicorns park here."


class Upstream:
    def __init__(self, *chunks):
        self.chunks, self.pulled, self.is_closed = chunks, 0, False

    def __iter__(self):
        for chunk in self.chunks:
            self.pulled += 1
            if isinstance(chunk, Exception):
                raise chunk
            yield chunk

    def close(self):
        self.is_closed = True


def timeline(*chunks, **options):
    """What was released, each with how many chunks had been read by then."""
    upstream = Upstream(*chunks)
    return [(text, upstream.pulled) for text in Guard(**options).stream(upstream, EVIDENCE)]


def test_a_sentence_is_released_as_soon_as_no_marker_can_attach_to_it():
    assert timeline(A, " ", "P", B[1:], "\n", "\n", A) == [(A, 3), (f" {B}", 6), (f"\n\n{A}", 7)]
    assert timeline("Parking is free.", " [", "2]", " T", A[1:]) == [("Parking is free. [2]", 4), (f" {A}", 5)]
    assert timeline(A, " [9]", " And") == [(REFUSAL, 3)]


def test_what_is_not_a_claim_waits_for_one_that_passes():
    assert timeline("Sure!\n\n## Hours\n\n", A, " P", B[1:])[0] == (f"Sure!\n\n## Hours\n\n{A}", 3)
    assert timeline("Sure!\n\n## Hours\n\n", BAD) == [(REFUSAL, 2)]


def test_under_paragraph_coverage_a_claim_waits_for_its_paragraph():
    released = timeline("It shuts. ", f"{A}\n\n", f"{B} ", "It is. ", coverage="paragraph")
    assert released == [(f"It shuts. {A}\n\n{B}", 4), (" It is. ", 4)]


def test_a_check_of_the_whole_text_holds_everything():
    class Never:
        rule = "never"

        def check_answer(self, context):
            yield Finding(self.rule)

    assert timeline(f"{A} ", f"{B} ", A, validators=[Never()]) == [(REFUSAL, 3)]


def test_the_first_error_ends_the_stream_and_closes_the_upstream():
    upstream = Upstream(f"{A} Parking costs $9 [2].", " The rest", " is", " unread.")
    stream = Guard().stream(upstream, EVIDENCE)
    assert (list(stream), list(stream), upstream.pulled, upstream.is_closed) == ([A, NOTICE], [], 2, True)
    assert (result_of(stream).status, result_of(stream).answer) == ("blocked", A + NOTICE)


def test_a_claim_with_no_marker_ends_the_stream_once_no_citation_can_follow_it():
    upstream = Upstream(f"{A} {BAD}", *[" More is free."] * 100)
    assert (list(Guard().stream(upstream, EVIDENCE)), upstream.is_closed) == ([A, NOTICE], True)
    assert upstream.pulled < 25


def test_an_upstream_that_raises_does_not_flush_its_tail():
    stream = Guard().stream(Upstream(f"{A} {B}", ConnectionError()), EVIDENCE)
    assert next(stream) == A
    with pytest.raises(ConnectionError):
        next(stream)
    assert (list(stream), stream.result.status, stream.result.answer) == ([], "blocked", A)


@pytest.mark.parametrize("items_read", [0, 1])
def test_closing_the_stream_closes_the_upstream(items_read):
    upstream = Upstream(f"{A} {B}", f" {A}")
    with Guard().stream(upstream, EVIDENCE) as stream:
        read = [next(stream) for _ in range(items_read)]
        with pytest.raises(GuardrailError, match="no result yet"):
            result_of(stream)
    assert (upstream.is_closed, stream.result.status, stream.result.answer) == (True, "blocked", "".join(read))


def test_cancelling_an_async_reader_closes_the_upstream():
    closed = []

    async def chunks():
        try:
            yield f"{A} {B}"
            await asyncio.Event().wait()
        finally:
            closed.append(True)

    async def read():
        stream = Guard().astream(chunks(), EVIDENCE)
        first = await anext(stream)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(stream), 0.01)
        return first, list(closed), stream.result.status

    assert asyncio.run(read()) == (A, [True], "blocked")


def test_an_endless_stream_is_stopped_at_the_limit():
    stream = Guard().stream(iter(lambda: "word " * 2000, None), EVIDENCE)
    assert (list(stream), stream.result.findings[0].rule) == ([REFUSAL], "check-failed")


def test_misuse():
    with pytest.raises(InputError, match="repairs"):
        Guard(repairs=1).stream([A], EVIDENCE)
    with pytest.raises(InputError, match="strings"):
        list(Guard().stream([b"bytes"], EVIDENCE))


@pytest.mark.parametrize(
    "draft",
    [
        f"It shuts. {A} Parking costs $9 [2].\n\n{B}",
        f"{A}\n\nIt is free. {B} It shuts at 9 [1]. {A}",
        f"{A} It shuts. {B} It is free [9].",
    ],
)
def test_under_paragraph_coverage_the_chunk_size_does_not_change_what_a_blocked_stream_releases(draft):
    def released(size):
        chunks = [draft[start : start + size] for start in range(0, len(draft), size)]
        stream = Guard(coverage="paragraph").stream(chunks, EVIDENCE)
        return "".join(stream), stream.result.status

    assert {released(size) for size in range(1, len(draft) + 1)} == {(released(1)[0], "blocked")}


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("**", "**"), ("*", "*"), ("***", "***"), ("**Note: _", "_**"), ("**Hours:** ", ""), ("* ", "")],
)
def test_a_blocked_stream_closes_what_is_open_before_its_notice(opening, closing):
    stream = Guard(notice="Cut.").stream([f"{opening}{A} {BAD}"], EVIDENCE)
    assert "".join(stream) == stream.result.answer == f"{opening}{A}{closing}\n\nCut."


def test_a_monitored_stream_is_not_held_back():
    assert timeline("Unic", "orns. ", A, on_block="monitor", release="answer") == [("Unic", 1), ("orns. ", 2), (A, 3)]
