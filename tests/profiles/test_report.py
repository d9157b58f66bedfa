"""How a report is read. Its sources are a recording, so these tests do no I/O."""

import asyncio
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guardrail import REFUSAL, Guard
from guardrail.adapters.openai.endpoint import Endpoint
from guardrail.reports.replay import replaying


def ticket(key, text):
    fields = {"key": key, "summary": text[:24], "status": "Open", "updated": "2024-01-15T10:00:00Z"}
    return {"value": {**fields, "text": text, "site": "https://jira.test"}}


TICKETS = {
    "ABC-12345": ticket(
        "ABC-12345", "The upgrade falls back to the image digest. It retries 3 times. Mirrors time out."
    ),
    "ABC-2": ticket("ABC-2", "Invoices are emailed monthly."),
    "ABC-9": {"not_found": "no such ticket"},
}
SOURCES = replaying({"version": 1, "time": "2024-02-01T12:00:00Z", "sources": {"JIRA": {"fetched": TICKETS}}})
A, B, GONE = (f"[JIRA:{key}:Open:2024-01-15]" for key in TICKETS)
LINKED = f"{A}(https://jira.test/browse/ABC-12345)"
CITED = f"The upgrade falls back to the digest {A}."
STEPS = "| Step | Expected Result |\n|---|---|\n| Run `oc get pods` 5 times. | The pod is ready in 90 s. |"
REPORT = f"""# Complete Analysis Report: ABC-12345

**Feature**: Support digest-based upgrades
**JIRA**: {LINKED}
**Generated:** 2024-02-01 12:00:00 UTC | **Version**: 2.15.1
**Test Environment**: qe6-vmware-ibm (OCP 4.19.6)

---

## 1. Analysis

**{A}** The upgrade falls back to the image digest.
It **retries 3 times**. **{LINKED}**

**Key changes** {A}:

1. It falls back to the image digest.
   - Mirrors time out.
2. It retries 3 times.

## 2. Risks

| Risk | |
|------|---|
| Mirrors time out when the upgrade retries | {A} |

## 3. Test Cases

### Test Case 1: Upgrade succeeds when no tag is found

{STEPS}

## 📚 Citation References

### Tickets
- **{LINKED}** - Primary feature ticket
- {B}: Invoices are emailed monthly
"""


def guard(**options):
    return Guard(profile="report", sources=SOURCES, **options)


def found(report, evidence=(), **options):
    return [finding.rule for finding in guard(**options).check(report, evidence).findings]


def test_a_whole_report_is_released_unchanged():
    result = guard().check(REPORT)
    assert (result.findings, result.status, result.answer) == ((), "grounded", REPORT)
    assert result.cited_sources == (A[1:-1], B[1:-1])


@pytest.mark.parametrize(
    "report",
    [
        f"{A} The upgrade falls back to the digest.",
        f"- **{A}**: The upgrade falls back to the digest",
        f"{A}: upgrade/digest fallback retries 3 times",
        f"The upgrade falls back to the digest (**{LINKED}**).",
        f"The upgrade falls back to the digest.\n{A}",
        f"The upgrade retries and invoices are emailed [{A[1:-1]}; {B[1:-1]}].",
        f"The upgrade retries [Source: {A[1:-1]}].",
        f"The upgrade retries \\{A[:-1]}\\].",
        f"The upgrade retries [**{A[1:-1]}**].",
        f"It retries [sic] in [env::var] {A}.",
        f"{CITED}\n\n```yaml\nsource: {GONE}\n```",
    ],
)
def test_where_citations_stand(report):
    assert guard().check(report).status == "grounded"


def test_a_type_that_does_not_exist():
    [finding] = guard().check("It retries [Slack:release team:2024-01-15].").findings
    assert finding.rule == "malformed-citation" and "[JIRA:" in finding.help


@pytest.mark.parametrize(
    "lead_in",
    [
        f"Key changes {A}:",
        f"**Key changes:** {A}",
        f"{A}:",
        f"**{LINKED}**:",
        f"**Key changes** {A}",
        f"### Changes {A}",
        f"According to {A}:",
    ],
)
@pytest.mark.parametrize("start", ["", f"{CITED}\n\n"])
def test_a_lead_in_covers_its_list_and_no_more(start, lead_in):
    report = (
        f"{start}{lead_in}\n- It retries 3 times. Mirrors time out.\n\n- Digest: it falls back\n  - The upgrade retries"
    )
    assert found(report) == []
    assert found(report.replace("3 times", "8 times")) == ["number-not-found"]
    assert found(report + "\n- Invoices are emailed monthly") == ["unsupported-claim"]
    assert found(report + f"\n- Invoices are emailed monthly {B}") == []
    assert found(report + "\n\nIt retries 3 times.") == ["uncited-claim"]
    assert found(report + "\n\n## Next\n- It retries 3 times.") == ["uncited-claim"]


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (f"- Changes {A}:\n  - It retries 3 times\n- Mirrors time out after it retries", ["uncited-claim"]),
        (f"1. Changes {A}:\n- It retries 3 times\n2. The upgrade is slow", ["uncited-claim"]),
        (f"Limits {A}:\n\n| What | Value |\n|---|---|\n| Retries | 3 |", []),
        (f"{CITED}\n- It retries 3 times", ["uncited-claim"]),
        (f"Changes {GONE}:\n- It retries 3 times\n- The upgrade is slow", ["source-not-found"]),
        (f"Invoices are emailed to customers {A}:\n- It retries 3 times", ["unsupported-claim"]),
    ],
)
def test_the_reach_of_lead_ins(report, expected):
    assert found(report) == expected


@pytest.mark.parametrize(
    "block",
    [
        "---\ntitle: Upgrade analysis\ndate: 2024-01-20\nauthor: QE\n---",
        "# Report\n- **Date:** January 20, 2024\n- **Status:** Draft\n- **Run ID:** run-20240120-120000",
        "# Report\n\n| Field | Value |\n|---|---|\n| Ticket | ABC-12345 |\n| Priority | High |",
        "# Report\n## Document Information\nAuthor: QE team\nLast updated: 2024-01-20",
        "**Generated**: January 20, 2024 at 10:30 AM\n**Status:** ✅ Validated\n**PR**: org/repo#468",
        "> **Generated by**: report-bot v1.2  \n> **Status**: Approved",
        "**Test Plan for ABC-12345**\n\nStatus: Closed\nDate Created: 2024-01-20",
    ],
)
def test_opening_metadata_needs_no_citation(block):
    assert found(f"{block}\n\n## Analysis\n{CITED}") == []
    assert found(block) == ["empty-answer"]


@pytest.mark.parametrize(
    "report",
    [
        f"# Report\n**Root cause**: a leak in the controller\n\n{CITED}",
        f"# Report\n**Status**: The fix is deployed everywhere\n\n{CITED}",
        f"# Report\n**Speed-up**: 40%\n**Author**: QE\n\n{CITED}",
        f"# Report\n## Analysis\n**Owner**: the platform team\n\n{CITED}",
        f"{CITED}\n\n**Owner**: the platform team",
        f"# Report\n| Component | Role |\n|---|---|\n| Mirror | Image cache |\n\n{CITED}",
        f"# ABC-12345 is fixed\n{CITED}",
    ],
)
def test_a_finding_is_not_metadata(report):
    assert found(report) == ["uncited-claim"]


def test_citations_in_metadata_are_verified():
    assert found(f"**Ticket**: {GONE}\n\n{CITED}") == ["source-not-found"]


@pytest.mark.parametrize("heading", ["## References", "**Sources:**", "## 7. Citations and Sources"])
@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (f"1. {B} – Related ticket", []),
        (f"- {B} Invoices are emailed monthly.", []),
        (f"- {GONE}", ["source-not-found"]),
        (f"- {B}(https://other.test/)", ["source-mismatch"]),
        (f"- {B} The cluster is restarted nightly.", ["unsupported-claim"]),
        (f"- {B}\n\nThe cluster is restarted nightly.", ["uncited-claim"]),
    ],
)
def test_closing_references(heading, entry, expected):
    assert found(f"{CITED}\n\n{heading}\n{entry}") == expected


@pytest.mark.parametrize("coverage", ["sentence", "paragraph", "answer"])
def test_references_cover_nothing(coverage):
    assert found(f"It retries 3 times.\n\n## References\n- {A} It retries.", coverage=coverage) == ["uncited-claim"]
    assert found(f"## References\n- {LINKED}", coverage=coverage) == ["empty-answer"]
    assert found(REPORT, coverage=coverage) == []


@pytest.mark.parametrize(
    ("heading", "columns", "needs_citations"),
    [
        ("Plan", "Step | Expected Result", False),
        ("Plan", "**Test Steps** | **Expected results**", False),
        ("Plan", "Test case | Expected result", False),
        ("Plan", "Steps | Priority", False),
        ("Test cases", "Name | Priority", False),
        ("Risks", "Risk | Priority", True),
        ("Test strategy", "Test area | Priority", True),
        ("Behaviour", "Scenario | Expected behaviour", True),
        ("Architecture", "Step | Component", True),
        ("API", "Endpoint | Expected status", True),
    ],
)
def test_which_tables_need_citations(heading, columns, needs_citations):
    report = f"{CITED}\n\n## {heading}\n| {columns} |\n|---|---|\n| Restart the pod | It is ready in 90 s |"
    assert found(report) == ["uncited-claim"] * needs_citations


def test_a_test_case_with_one_field_to_a_row():
    table = "| Field | Value |\n|---|---|\n| Steps | Restart the pod |\n| Priority | High |"
    assert found(f"{CITED}\n### TC-01\n{table}") == []


def test_a_test_cases_named_fields():
    fields = "**Description**: It falls back. It is quick.\n\n**Setup:**\n- A cluster has 3 nodes"
    assert found(f"{CITED}\n### Test Case 2\n{fields}\n\n{STEPS}") == []
    assert found(f"{CITED}\n### Test Case 2\n{fields}\n\nThe bug is fixed.") == ["uncited-claim"]
    assert found(f"{CITED}\n### Analysis\n{fields}") == ["uncited-claim"] * 3


def test_contents_and_a_closing_stamp():
    report = f"# Report\n## Contents\n1. [Risks](#1-risks)\n\n## Risks\n{CITED}\n\n*Report generated on 2024-01-20*"
    assert found(report) == []
    assert found(report.replace("[Risks]", "[The bug is fixed]")) == ["uncited-claim"]


def test_a_citation_in_a_test_case_is_a_warning_and_still_verified():
    result = guard().check(f"{CITED}\n\n{STEPS}\n| Wait 20 s {A} | Done |")
    assert [(finding.rule, finding.severity) for finding in result.findings] == [("needless-citation", "warning")]
    assert result.status == "grounded"
    assert found(f"{STEPS}\n| Wait {GONE} | Done |") == ["source-not-found", "needless-citation"]


def test_the_exemption_ends_with_the_table():
    assert found(f"{STEPS}\n\nThe pod is fast.\n\n| A | B |\n|---|---|\n| x | y |") == ["uncited-claim"] * 2


def test_a_plan_of_test_cases_alone_asserts_nothing():
    assert guard().check(f"# Plan\n{STEPS}\n\n```sh\noc get pods\n```").status == "neutral"


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("## 4. Open Questions:\nThe mirror may be slow.\n### Details\n- It is old.", []),
        ("**Open questions**\nThe mirror may be slow.", []),
        ("Open questions\n---\nThe mirror may be slow.", []),
        ("## Open questions\nIt is old.\n## Analysis\nIt is old.", ["uncited-claim"]),
        ("## Open questions\nIt is old.\n\nAnalysis\n---\nIt is old.", ["uncited-claim"]),
        ("<h2>Open questions</h2>\nIt is old.\n<h2>Analysis</h2>\nIt is old.", ["uncited-claim"]),
        ("## Open questions on cost\nIt is old.", ["uncited-claim"]),
        (f"## Open questions\nIt is old {GONE}.", ["source-not-found"]),
        (f"## Open questions\nIt retries 8 times {A}.", ["number-not-found"]),
    ],
)
def test_exempt_sections(section, expected):
    assert found(f"{CITED}\n\n{section}", exempt_sections=["Open questions"]) == expected


def test_evidence_that_is_passed_in():
    evidence = {"1": "The pool opens at 7 am.", "docs:intro": "Towels are free.", A[1:-1]: "It retries 8 times."}
    assert found(f"The pool opens at 7 am [Docs: 1]. Towels are free [docs:intro]. {CITED}", evidence) == []
    assert found("The pool opens at 7 am [2].", evidence) == ["unknown-id"]
    assert found(f"It retries 8 times {A}.", evidence) == ["number-not-found"]


def test_support_warns_unless_the_claim_is_unrelated():
    loose = f"Operators worry that the upgrade disrupts their weekend {A}."
    assert (guard().check(loose).status, found(loose)) == ("grounded", ["unsupported-claim"])
    assert guard().check(f"The upgrade falls back to the digest {B}.").status == "blocked"
    assert found(f"The upgrade falls back to the digest {B}.", support="off") == []


def test_stripping_takes_a_list_with_its_lead_in():
    result = guard(on_block="strip").check(f"{CITED}\n\nChanges {GONE}:\n- It retries 3 times\n\n## Steps\n{STEPS}")
    assert (result.status, result.answer) == ("trimmed", f"{CITED}\n\n[…]\n\n## Steps\n{STEPS}")


def test_a_blocked_report_leaks_nothing():
    result = guard().check("It is so [JIRA: the secret launch is in May].")
    assert result.answer == REFUSAL
    assert "secret" not in repr(result) + str(result.to_dict()) + repr(result.claims)


def test_a_repair_says_what_to_do_about_each_fault():
    draft = f"It retries [JIRA:ABC-1]. It retries {A.replace('Open', 'Done')}. "
    draft += f"It retries {GONE}. It is slow. Mirrors time out {B}."
    asked = []
    result = guard(repairs=1).ask(lambda messages: asked.append(messages) or (CITED if asked[1:] else draft), "Why?")
    assert result.status == "grounded"
    advice = ("write it as [JIRA:KEY-123", f"cite it as {A}", "cite another source", "cite the evidence", "fits better")
    assert [part for part in advice if part not in asked[1][-1]["content"]] == []


@pytest.mark.live
def test_a_real_model_gets_only_true_citations_out():
    endpoint, records = Endpoint(os.environ["MODEL"]), []
    evidence = {A[1:-1]: TICKETS["ABC-12345"]["value"]["text"]}
    result = guard(repairs=1, audit=records.append).ask(
        lambda messages: endpoint(messages, max_tokens=120), "What does the upgrade fall back to?", evidence
    )
    assert result.answer == REFUSAL or found(result.answer, evidence, support="off") == []
    assert (records[-1]["status"], records[-1]["attempts"]) == (result.status, len(result.attempts))


def test_async_and_sync_agree():
    assert asyncio.run(guard().acheck(REPORT)) == guard().check(REPORT)


PIECES = [*REPORT.splitlines(keepends=True), A, GONE, LINKED, "[Code:a/[id]/b:1:a1b2c3d]", "[JIRA:", *"[]():|*-\n ."]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.integers(1, 40))
def test_chunking_changes_nothing(report, size):
    stripping = guard(on_block="strip", release="answer", exempt_sections=["Risks"])
    whole = stripping.check(report)
    stream = stripping.stream(report[start : start + size] for start in range(0, len(report), size))
    assert "".join(stream) == whole.answer
    assert (stream.result.findings, stream.result.claims) == (whole.findings, whole.claims)


@pytest.mark.parametrize(
    "claim",
    [
        "The upgrade bug has been fixed",
        "The digest fallback shipped in the upgrade",
        "Mirrors time out, but the fix is now live",
        "The upgrade timeout was resolved",
        "The change that waits before each upgrade has shipped",
        "Retries for the upgrade have been rolled out",
    ],
)
def test_open_work_is_not_called_finished(claim):
    assert found(f"{claim} {A}.") == found(f"Upgrade {A}:\n- {claim}") == ["source-mismatch"]


@pytest.mark.parametrize(
    "claim",
    [
        "The upgrade bug has not been fixed",
        "The upgrade fix hasn’t shipped",
        "Mirrors time out until the bug is fixed",
        "Mirrors began to time out after the upgrade shipped",
        "No fix for the upgrade has shipped",
        "The upgrade that shipped falls back to the digest",
        "The number of retries is fixed at 3",
    ],
)
def test_open_work_may_be_called_unfinished(claim):
    assert "source-mismatch" not in found(f"{claim} {A}.")


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Incident review: upgrade 5xx errors under load", []),
        ("Root cause analysis: the mirror outage of 11 March 2024", []),
        ("Why the upgrade falls back", []),
        ("Root cause: a leak in the controller", ["uncited-claim"]),
        ("Why 40% of upgrades fail", ["uncited-claim"]),
        ("Incident review: the upgrade is safe", ["uncited-claim"]),
    ],
)
def test_a_title(title, expected):
    assert found(f"# {title}\n\n{CITED}") == expected


@pytest.mark.parametrize("lead_in", ["- **Slow recovery.**", "1. **The upgrade is persistent.**", "**Odd habits**."])
def test_a_bold_lead_in_is_part_of_the_cited_claim_after_it(lead_in):
    report = f"{lead_in} It retries 3 times {A}."
    assert guard().check(report).status == "grounded"
    assert "".join(guard().stream(iter(report))) == guard().check(report).answer
    assert found(f"- **It retries 9 times.** Mirrors time out {A}.") == ["number-not-found"]
    assert found(f"{CITED}\n\n- **The upgrade has no known faults at all.**") == ["uncited-claim"]


def test_a_class_of_statuses_is_no_figure():
    assert found(f"Mirrors time out with a 5xx {A}.") == []
