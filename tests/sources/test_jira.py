import base64
from urllib.parse import parse_qs, urlsplit

import pytest

from guardrail.sources import Jira
from tests.sources.world import CLAIM, Answer, check, days_ago, rules, ticket

PATH = "/rest/api/2/issue/ABC-123"
TRUE = "[JIRA:ABC-123:In Progress:2024-01-15]"


@pytest.fixture
def jira(server):
    server.on(PATH, ticket())
    return Jira(url=server.url)


@pytest.mark.parametrize(
    "citation",
    [TRUE, "[jira:abc-123:in progress:2024-01-15]", "[JIRA: ABC-123: In Progress: 2024-01-15]", f"**{TRUE}**"],
)
def test_a_true_citation_is_released(jira, citation):
    result = check(f"{CLAIM} {citation}.", jira)
    assert (result.status, result.findings) == ("grounded", ())
    assert result.cited_sources == (citation.strip("*[]"),)


@pytest.mark.parametrize(
    "body",
    [
        "ABC-123",
        "ABC-123:Open",
        "ABC-123::2024-01-15",
        "123:Open:2024-01-15",
        "../../myself:Open:2024-01-15",
        "ABC-1?x=1:Open:2024-01-15",
        "ABC-123:Open:2024-02-30",
        "ABC-123:Open:20240115",
        "ABC-123:Open:15/01/2024",
        "ABC-123:Open:٢٠٢٤-01-15",
        f"ABC-123:Open:{days_ago(-2)}",
    ],
)
def test_a_malformed_citation_is_not_looked_up(jira, server, body):
    result = check(f"{CLAIM} [JIRA:{body}].", jira)
    assert rules(result) == ["malformed-citation"]
    assert "[JIRA:KEY-123:status:YYYY-MM-DD]" in result.findings[0].help
    assert server.requests == []


def test_a_mismatch_gives_the_true_values(jira):
    result = check(f"{CLAIM} [JIRA:ABC-123:Closed:2024-01-14].", jira)
    [finding] = result.findings
    assert finding.rule == "source-mismatch"
    assert "In Progress" in finding.message and "2024-01-15" in finding.message
    assert TRUE in finding.help
    assert (result.cited_sources, result.invalid_citations) == ((), ("JIRA:ABC-123:Closed:2024-01-14",))


@pytest.mark.parametrize("status", ["Won't Do", "QA: Ready (2nd)", "In Prüfung", "ON_QA", "完了", "Review, then merge"])
def test_any_workflows_status(jira, server, status):
    server.on(PATH, ticket(status=status))
    assert check(f"{CLAIM} [JIRA:ABC-123:{status}:2024-01-15].", jira).status == "grounded"


@pytest.mark.parametrize(("day", "expected"), [("15", []), ("16", []), ("14", ["source-mismatch"])])
def test_the_day_is_the_sites_or_utcs(jira, server, day, expected):
    server.on(PATH, ticket(updated="2024-01-15T23:30:00.000-0500"))
    assert rules(check(f"{CLAIM} [JIRA:ABC-123:In Progress:2024-01-{day}].", jira)) == expected


def test_a_missing_ticket(jira):
    assert rules(check(f"{CLAIM} [JIRA:ABC-9:Open:2024-01-15].", jira)) == ["source-not-found"]


@pytest.mark.parametrize(
    "answer",
    [
        Answer(status=401),
        Answer(status=403),
        Answer(status=429),
        Answer(status=503),
        Answer("<h1>Not found</h1>", 404),
        Answer("<h1>Log in</h1>"),
        Answer({"key": "ABC-123", "fields": {}}),
        Answer([]),
        Answer(ticket(updated="yesterday")),
        Answer(status=404, headers={"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}),
        Answer(ticket(), headers={"X-Seraph-LoginReason": "AUTHENTICATION_DENIED"}),
    ],
)
def test_what_cannot_be_checked_is_not_called_invented(jira, server, answer):
    server.on(PATH, answer)
    result = check(f"{CLAIM} {TRUE}.", jira)
    assert (result.status, rules(result), result.invalid_citations) == ("blocked", ["check-failed"], ())


def test_wrong_credentials_that_pass_as_anonymous(server, monkeypatch):
    monkeypatch.setenv("TOKEN", "expired")
    server.on("/rest/api/2/myself", Answer(status=401))
    assert rules(check(f"{CLAIM} {TRUE}.", Jira(url=server.url, token_env="TOKEN"))) == ["check-failed"]


def test_data_center_takes_a_bearer_token_under_a_context_path(server, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret\n")
    server.on("/jira" + PATH, ticket(description=None, summary=CLAIM))
    assert check(f"{CLAIM} {TRUE}.", Jira(url=server.url + "/jira/", token_env="TOKEN")).status == "grounded"
    assert server.requests[0].headers["Authorization"] == "Bearer s3cret"


def test_cloud_takes_basic_credentials_and_a_document_tree(server, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    words = [{"type": "text", "text": "Ask "}, {"type": "mention", "attrs": {"text": "@ops"}}]
    words += [{"type": "text", "text": " before each re"}, {"type": "text", "text": "start", "marks": [{"type": "em"}]}]
    document = {"type": "doc", "content": [{"type": "newPanel", "content": [{"type": "paragraph", "content": words}]}]}
    server.on("/rest/api/3/issue/ABC-123", ticket(description=document))
    cloud = Jira(url=server.url, token_env="TOKEN", email="bot@example.com")
    assert check(f'It says "ask @ops before each restart" {TRUE}.', cloud).status == "grounded"
    assert (
        server.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"bot@example.com:s3cret").decode()
    )


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("The upgrade retries 3 times", []),
        ("ABC-123 is in progress and was updated on January 15, 2024", []),
        ("The fix is planned for version 2.15", []),
        ("A reviewer confirmed the rollback on staging", []),
        ("Work on the ticket is ongoing", []),
        ("The ticket is still open", []),
        ("The ticket is resolved by a retry of the upgrade", []),
        ("ABC-123 is now closed", ["source-mismatch"]),
        ("Ticket ABC-123 describes a dark theme", ["unsupported-claim"]),
        ("The upgrade retries 5 times", ["number-not-found"]),
        ('The upgrade "never uses a tag"', ["quote-not-found"]),
        ("Invoices are emailed to customers every month", ["unsupported-claim"]),
    ],
)
def test_the_tickets_text_is_the_evidence(jira, server, claim, expected):
    comments = {"comments": [{"body": "I confirmed the rollback on staging."}]}
    server.on(PATH, ticket(fixVersions=[{"name": "2.15"}], comment=comments))
    assert rules(check(f"{claim} {TRUE}.", jira)) == expected


@pytest.mark.parametrize(
    ("link", "is_right"),
    [
        ("{url}/browse/ABC-123", True),
        ("{url}/browse/NEW-7?focusedId=1#comment", True),
        ("{url}/projects/ABC/issues/ABC-123", True),
        ("{url}/boards/1?selectedIssue=ABC-123", True),
        ('<{url}/browse/ABC-123> "Ticket"', True),
        ("{url}/browse/ABC-1234", False),
        ("{url}/browse/ABC-9?selectedIssue=ABC-123", False),
        ("{url}/browse/../x/browse/ABC-123", False),
        ("{url}@other.test/browse/ABC-123", False),
        ("https://other.test/browse/ABC-123", False),
        ("javascript:alert(1)", False),
    ],
)
def test_a_link_leads_to_the_same_ticket(jira, server, link, is_right):
    server.on(PATH, ticket(key="NEW-7"))
    result = check(f"{CLAIM} {TRUE}({link.format(url=server.url)}).", jira)
    assert rules(result) == ([] if is_right else ["source-mismatch"])


@pytest.mark.parametrize("timestamp", ["1711843200000", "1711843200"])
def test_dates_are_evidence(jira, server, timestamp):
    words = [{"type": "text", "text": "The freeze starts on "}, {"type": "date", "attrs": {"timestamp": timestamp}}]
    description = {"type": "doc", "content": [{"type": "paragraph", "content": words}]}
    server.on(PATH, ticket(description=description, duedate="2025-06-27"))
    assert rules(check(f"The freeze starts on 2024-03-31 {TRUE}. It is due on 2025-06-27 {TRUE}.", jira)) == []
    assert "number-not-found" in rules(check(f"The freeze starts on 2026-04-29 {TRUE}.", jira))
    assert "duedate" in server.requests[0].path


@pytest.mark.parametrize("first", [0, 150])
def test_every_comment_is_read(jira, server, first):
    comments = [{"body": f"The runner restarted {number + 1000} times."} for number in range(250)]

    def page(start):
        return {"startAt": start, "maxResults": 100, "total": 250, "comments": comments[start : start + 100]}

    server.on(PATH, ticket(comment=page(first)))
    server.on(f"{PATH}/comment", lambda request: page(int(parse_qs(urlsplit(request.path).query)["startAt"][0])))
    for number in (1000, 1120, 1249):
        assert rules(check(f"The runner restarted {number} times {TRUE}.", jira)) == []


@pytest.mark.parametrize("total", [2, 1_000_000])
def test_comments_that_cannot_all_be_read_fail_the_check(jira, server, total):
    server.on(PATH, ticket(comment={"total": total, "comments": [{"body": "Seen."}]}))
    server.on(f"{PATH}/comment", Answer(status=500))
    assert rules(check(f"{CLAIM} {TRUE}.", jira)) == ["check-failed"]
