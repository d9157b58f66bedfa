"""The same two cases as other tools save them: the first is grounded, and the second has a wrong number."""

import csv
import io
import json

PASSAGES = ["A locker rental lasts 14 days.", "A towel at the café costs $3."]
QUESTIONS = ["How long is a locker rental?", "What does a towel cost?"]
NUMBERS, FILES = ["1", "2"], ["lockers.pdf#page=2", "Towel prices.pdf"]


def pairs(names=NUMBERS):
    return zip(
        QUESTIONS, [f"A locker rental lasts 14 days [{names[0]}].", f"A towel costs $8 [{names[1]}]."], strict=True
    )


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def table(*rows):
    csv.writer(out := io.StringIO(), lineterminator="\n").writerows(rows)
    return out.getvalue()


def labelled(form, names=FILES):
    return [form.format(name, text) for name, text in zip(names, PASSAGES, strict=True)]


def with_context(context, names=FILES):
    return lines({"question": question, "answer": answer, "context": context} for question, answer in pairs(names))


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def chats(before_answer, names=NUMBERS):
    return [[*before_answer(question), said("assistant", answer)] for question, answer in pairs(names)]


def logged(before_answer, names=NUMBERS):
    return lines({"messages": messages} for messages in chats(before_answer, names))


def searched(*results):
    call = said("assistant", None, tool_calls=[{"id": "c", "type": "function", "function": {"name": "search"}}])
    return lambda question: [said("user", question), call, *(said("tool", one, tool_call_id="c") for one in results)]


def pasted(form, passages):
    return lambda question: [
        said("system", "Cite your sources."),
        said("user", form.format(q=question, p="\n".join(passages))),
    ]


ROWS = [{"question": question, "answer": answer, "contexts": PASSAGES} for question, answer in pairs()]
PROMPTFOO = [
    {
        "success": True,
        "provider": {"id": "demo", "label": ""},
        "prompt": {"raw": "…", "label": "desk"},
        "vars": {"query": question, "context": PASSAGES, "answer": "A reference.", "label": "easy"},
        "response": {"output": answer},
    }
    for question, answer in pairs()
]
DEEPEVAL = [{"name": "test", "input": q, "actualOutput": a, "retrievalContext": PASSAGES} for q, a in pairs()]
CONTEXT, BRACKETED = json.dumps(PASSAGES, ensure_ascii=False), labelled("[{}] {}", NUMBERS)
BY_FILE = [{"filename": name, "content": text, "score": 1} for name, text in zip(FILES, PASSAGES, strict=True)]
SOURCES = "Use these:\n" + "\n".join(BRACKETED)
VERDICT = ["Status", "Score", "Named Scores", "Grader Reason", "Comment"]

EXPORTS = {
    "promptfoo.json": json.dumps(
        {"evalId": "e", "results": {"version": 3, "results": PROMPTFOO, "stats": {}}}, indent=1
    ),
    "promptfoo-summary.json": json.dumps({"version": 3, "results": PROMPTFOO, "stats": {}}),
    "promptfoo.jsonl": lines(PROMPTFOO),
    "promptfoo-retrieving.jsonl": lines(
        {**row, "vars": {"query": q}, "response": {"output": {"answer": a, "context": PASSAGES}}}
        for row, (q, a) in zip(PROMPTFOO, pairs(), strict=True)
    ),
    "promptfoo-json-text.jsonl": lines(
        {**row, "vars": {"query": q}, "response": {"output": json.dumps({"answer": a, "retrievedDocs": PASSAGES})}}
        for row, (q, a) in zip(PROMPTFOO, pairs(), strict=True)
    ),
    "promptfoo-in-prompt.jsonl": lines(
        {**row, "vars": {"inquiry": q}, "prompt": {"raw": json.dumps([said("system", SOURCES), said("user", q)])}}
        for row, q in zip(PROMPTFOO, QUESTIONS, strict=True)
    ),
    "promptfoo.csv": table(
        ["Description", "query", "context", "answer", '[demo] Use, "only":\n{{context}}\n\n{{query}}', *VERDICT],
        *(["", q, CONTEXT, "A reference.", a, "PASS", "1.00", "", "All assertions passed", ""] for q, a in pairs()),
    ),
    "promptfoo-old.csv": table(
        ["query", "context", "[demo] desk"],
        *([q, CONTEXT, f"[FAIL] (0.50, facts: 0.50) {a}\n\nFail Reason: Expected 99"] for q, a in pairs()),
    ),
    "deepeval-latest.json": json.dumps({"testRunData": {"testCases": DEEPEVAL, "conversationalTestCases": []}}),
    "deepeval-run.json": json.dumps(
        {
            "testCases": DEEPEVAL[:1],
            "conversationalTestCases": [
                {"turns": [said("user", q), said("assistant", a, retrievalContext=PASSAGES)]} for q, a in [*pairs()][1:]
            ],
        }
    ),
    "deepeval.csv": table(
        ["input", "actual_output", "retrieval_context", "context"],
        *([q, a, "", "|".join(PASSAGES)] for q, a in pairs()),
    ),
    "deepeval.jsonl": lines(
        {
            "input": q,
            "actual_output": a,
            "retrieval_context": "|".join(labelled("deepeval_source={},deepeval_context={}")),
        }
        for q, a in pairs(FILES)
    ),
    "deepeval-turns.csv": table(
        ["scenario", "turns", "context"],
        *(
            ["A visit", json.dumps([said("user", q), said("assistant", a, retrieval_context=PASSAGES)]), "A member."]
            for q, a in pairs()
        ),
    ),
    "azure-results.jsonl": lines(
        {"inputs.query": q, "inputs.context": PASSAGES, "inputs.response": "Old.", "outputs.response": a}
        for q, a in pairs()
    ),
    "frame.json": json.dumps({key: {"7": ROWS[0][key], "3": ROWS[1][key]} for key in ROWS[0]}),
    "frame-index.json": json.dumps(dict(enumerate(ROWS))),
    "frame-split.json": json.dumps({"columns": [*ROWS[0]], "index": [0, 1], "data": [[*row.values()] for row in ROWS]}),
    "named.jsonl": with_context("\n\n".join(labelled("{}: {}\nNote: ask at the desk."))),
    "named-list.jsonl": with_context(labelled("{}: {}")),
    "named-words.jsonl": with_context("\n".join(labelled("{}: {}", ["lockers", "towels"])), ["lockers", "towels"]),
    "named-numbers.jsonl": with_context("Sources:\n" + "\n".join(labelled("Source {}: {}", NUMBERS)), NUMBERS),
    "named-brackets.jsonl": with_context("\n".join(BRACKETED), NUMBERS),
    "filename.jsonl": with_context([*BY_FILE, {"filename": FILES[0], "content": "Keys are at the desk."}]),
    "filename-numbered.jsonl": with_context(BY_FILE, NUMBERS),
    "metadata.jsonl": with_context(
        [{"page_content": p["content"], "metadata": {"source": p["filename"]}} for p in BY_FILE]
    ),
    "tools.jsonl": logged(searched(*PASSAGES)),
    "tools-list.jsonl": logged(searched(CONTEXT)),
    "tools-files.jsonl": logged(searched(json.dumps({"results": BY_FILE})), FILES),
    "tools-text.jsonl": logged(searched("\n\n".join(labelled("{}: {}"))), FILES),
    "tools-blocks.jsonl": logged(
        lambda q: [
            said("user", [{"type": "text", "text": q}]),
            said("user", [{"type": "tool_result", "content": CONTEXT}]),
        ]
    ),
    "tools.csv": table(["id", "Messages"], *([n, json.dumps(one)] for n, one in enumerate(chats(searched(CONTEXT))))),
    "roles.jsonl": lines([said("Human", q), said("Tool", CONTEXT), said("AI", a)] for q, a in pairs()),
    "arrays.jsonl": lines(chats(searched(CONTEXT))),
    "system.jsonl": logged(lambda q: [said("system", SOURCES), said("user", q)]),
    "question-last.jsonl": logged(pasted("Context:\n{p}\n\nQuestion: {q}", BRACKETED)),
    "question-bare.jsonl": logged(pasted("{p}\n\n{q}", BRACKETED)),
    "question-first.jsonl": logged(pasted("{q}\n\nSources:\n{p}", labelled("{}: {}")), FILES),
    "tags.jsonl": logged(pasted("<docs>\n{p}\n</docs>\n{q}", labelled('<doc index="{}">{}</doc>', NUMBERS))),
    "beside.jsonl": lines({"messages": one, "context": PASSAGES} for one in chats(lambda q: [said("user", q)])),
    "request.jsonl": lines(
        {"request": {"model": "m", "messages": one[:-1]}, "response": {"choices": [{"message": one[-1]}]}}
        for one in chats(searched(CONTEXT))
    ),
    "request-bodies.jsonl": lines(
        {"request": {"body": {"messages": one[:-1]}}, "response": {"body": {"choices": [{"message": one[-1]}]}}}
        for one in chats(searched(CONTEXT))
    ),
    "request.csv": table(
        ["request", "response"],
        *(
            [json.dumps({"messages": one[:-1]}), json.dumps({"choices": [{"message": one[-1]}]})]
            for one in chats(searched(json.dumps({"documents": PASSAGES})))
        ),
    ),
    "own-data.jsonl": lines(
        {"messages": [said("user", q), said("assistant", a, context={"citations": BY_FILE})]} for q, a in pairs(FILES)
    ),
    "trace.jsonl": lines({"input": {"messages": one[:-1]}, "output": one[-1]} for one in chats(searched(CONTEXT))),
    "completion.jsonl": lines(
        {"system": SOURCES, "conversation": [said("user", q)], "completion": a} for q, a in pairs()
    ),
    "instructions.jsonl": lines(
        {"instructions": SOURCES, "input": q, "output": [said("assistant", a)]} for q, a in pairs()
    ),
    "file-search.jsonl": lines(
        {"input": q, "output": [{"type": "file_search_call", "results": BY_FILE}, said("assistant", a)]}
        for q, a in pairs(FILES)
    ),
    "responses.jsonl": lines(
        {
            "input": [said("user", q), {"type": "function_call"}, {"type": "function_call_output", "output": CONTEXT}],
            "output": [{"type": "reasoning"}, said("assistant", [{"type": "output_text", "text": a}])],
        }
        for q, a in pairs()
    ),
}
