import base64
import time

import pytest

from guardrail import Guard
from guardrail.sources import Code, GitHub
from tests.sources.world import CLAIM, EARLIER, GO, HEAD, MERGE, Answer, check, pull, rules

REPO = "/api/v3/repos/org/repo"


@pytest.fixture
def github(server):
    issue = {**pull(state="open", merged=False, merged_at=None, closed_at=None), "html_url": None}
    server.on(REPO, {}).on(f"{REPO}/pulls/468", pull()).on(f"{REPO}/issues/7", issue)
    server.on(f"{REPO}/pulls/468/commits", [{"sha": EARLIER}, {"sha": HEAD}])
    return GitHub(url=server.url + "/api/v3")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        *((f"org/repo#468:merged:{sha}", []) for sha in (HEAD[:7], HEAD, MERGE[:9].upper(), EARLIER[:7])),
        *((f"org/repo#468:merged:2024-01-{day}", []) for day in (10, 15, 20)),
        ("Org/Repo#468:Merged:a1b2c3d", []),
        ("org/repo#7:open:2024-01-10", []),
        ("org/repo#468:open:a1b2c3d", ["source-mismatch"]),
        ("org/repo#468:closed:a1b2c3d", ["source-mismatch"]),
        ("org/repo#468:merged:fffffff", ["source-mismatch"]),
        ("org/repo#468:merged:2024-01-11", ["source-mismatch"]),
        ("org/repo#7:merged:2024-01-10", ["source-mismatch"]),
        ("org/repo#7:open:a1b2c3d", ["source-mismatch"]),
        ("org/repo#9:open:2024-01-10", ["source-not-found"]),
        ("org/none#468:merged:a1b2c3d", ["source-not-found"]),
    ],
)
def test_outcomes(github, body, expected):
    assert rules(check(f"{CLAIM} [GitHub:{body}].", github)) == expected


@pytest.mark.parametrize(
    "body",
    [
        "org/repo#468:merged",
        "org/repo:merged:a1b2c3d",
        "org/..#468:merged:a1b2c3d",
        "../user#468:merged:a1b2c3d",
        "org/repo/x#468:merged:a1b2c3d",
        "org/repo#468:pending:a1b2c3d",
        "org/repo#468:merged:a1b2c3",
        "org/repo#468:merged:g1b2c3d",
        f"org/repo#468:merged:{HEAD}0",
        "org/repo#468:merged:2024-13-01",
    ],
)
def test_malformed(github, server, body):
    assert rules(check(f"{CLAIM} [GitHub:{body}].", github)) == ["malformed-citation"]
    assert server.requests == []


def test_the_advice_is_a_citation_that_passes(github):
    [finding] = check(f"{CLAIM} [GitHub:org/repo#468:open:fffffff].", github).findings
    assert "is merged, not open" in finding.message
    assert "[GitHub:org/repo#468:merged:b2c3d4e]" in finding.help


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("The change has been merged", []),
        ("The PR is closed", []),
        ("PR #468 is still open", ["source-mismatch"]),
        ("PR #468 adds a dark theme", ["unsupported-claim"]),
    ],
)
def test_claims_about_the_pull_request_itself(github, claim, expected):
    assert rules(check(f"{claim} [GitHub:org/repo#468:merged:a1b2c3d].", github)) == expected


def test_a_trial_merge_is_not_the_pull_requests(github, server):
    server.on(f"{REPO}/pulls/468", pull(state="open", merged=False, merged_at=None))
    assert rules(check(f"{CLAIM} [GitHub:org/repo#468:open:{MERGE}].", github)) == ["source-mismatch"]


@pytest.mark.parametrize(
    ("count", "sha", "expected"),
    [(250, f"{249:07}", []), (250, "fffffff", ["source-mismatch"]), (300, "fffffff", ["check-failed"])],
)
def test_commits_are_paged_up_to_githubs_cap(github, server, count, sha, expected):
    path, commits = f"{REPO}/pulls/468/commits", [{"sha": f"{number:07}" + "0" * 33} for number in range(250)]
    server.on(f"{REPO}/pulls/468", pull(commits=count))
    server.on(path, Answer(commits[:100], headers={"Link": f'<{server.url}{path}?page=2>; rel="next"'}))
    links = f'<{server.url}{path}?page=1>; rel="prev", <{server.url}{path}?page=3>; rel="next"'
    server.on(f"{path}?page=2", Answer(commits[100:200], headers={"Link": links})).on(f"{path}?page=3", commits[200:])
    assert rules(check(f"{CLAIM} [GitHub:org/repo#468:merged:{sha}].", github)) == expected


def test_a_renamed_repository_is_followed(github, server):
    server.on("/api/v3/repos/org/old/pulls/468", Answer(status=301, headers={"Location": f"{REPO}/pulls/468"}))
    assert check(f"{CLAIM} [GitHub:org/old#468:merged:a1b2c3d].", github).status == "grounded"
    assert server.requests[-1].headers["X-GitHub-Api-Version"] == "2022-11-28"


def test_a_spent_allowance_is_not_asked_again(github, server):
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 900)}
    server.on(f"{REPO}/pulls/468", Answer(status=403, headers=spent))
    for number in (468, 7):
        [finding] = check(f"{CLAIM} [GitHub:org/repo#{number}:merged:a1b2c3d].", github).findings
        assert finding.rule == "check-failed" and "rate limit" in finding.message
    assert len(server.requests) == 1


def test_a_token_for_issues_alone(github, server):
    server.on(f"{REPO}/pulls/7", Answer(status=403)).on(f"{REPO}/pulls/468", Answer(status=403))
    server.on(f"{REPO}/issues/468", pull(pull_request={}))
    assert rules(check(f"{CLAIM} [GitHub:org/repo#7:open:2024-01-10].", github)) == []
    assert rules(check(f"{CLAIM} [GitHub:org/repo#468:merged:2024-01-10].", github)) == ["check-failed"]


@pytest.mark.parametrize(
    ("link", "is_right"),
    [
        ("https://forge.test/org/repo/pull/468", True),
        ("https://forge.test/Org/Repo/pull/468/files#diff-1", True),
        ("{url}/org/repo/issues/468", True),
        ("https://forge.test/org/repo/pull/4680", False),
        ("https://forge.test/org/other/pull/468", False),
        ("https://other.test/org/repo/pull/468", False),
    ],
)
def test_links(github, server, link, is_right):
    result = check(f"{CLAIM} [GitHub:org/repo#468:merged:a1b2c3d]({link.format(url=server.url)}).", github)
    assert rules(result) == ([] if is_right else ["source-mismatch"])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("pkg/up.go:3-7:a1b2c3d", []),
        ("pkg/a b.go:3-7:a1b2c3d", []),
        ("pkg/up.go:3-8:a1b2c3d", ["source-not-found"]),
        ("pkg/none.go:3:a1b2c3d", ["source-not-found"]),
        ("pkg:3:a1b2c3d", ["source-not-found"]),
        ("pkg/up.go:3:fffffff", ["source-not-found"]),
        ("pkg/up.go:3:deadbeef", ["source-not-found"]),
        ("pkg/up.go:3:ccccccc", ["check-failed"]),
    ],
)
def test_code_on_github(github, server, body, expected):
    server.on(f"{REPO}/commits/a1b2c3d", HEAD).on(f"{REPO}/commits/deadbeef", HEAD)
    server.on(f"{REPO}/commits/fffffff", Answer(status=422)).on(f"{REPO}/commits/ccccccc", Answer(status=401))
    raw = Answer(GO, headers={"Content-Type": "application/vnd.github.raw+json"})
    encoded = {"type": "file", "encoding": "base64", "content": base64.b64encode(GO.encode()).decode()}
    server.on(f"{REPO}/contents/pkg/up.go?ref={HEAD}", raw).on(f"{REPO}/contents/pkg/a%20b.go", encoded)
    server.on(f"{REPO}/contents/pkg", [])
    guard = Guard(profile="report", sources={"code": {"github": "org/repo"}, "github": {"url": github.url}})
    assert rules(guard.check(f"{CLAIM} [Code:{body}].")) == expected


def test_a_configured_repository_that_cannot_be_read(github):
    assert rules(check(f"{CLAIM} [Code:a.go:1:a1b2c3d].", Code(github="org/private", api=github))) == ["check-failed"]


def test_what_the_clone_lacks_is_looked_for_on_github(github, server, repository):
    local = repository.commit({"up.go": GO})
    server.on(f"{REPO}/commits/a1b2c3d", HEAD).on(f"{REPO}/contents/up.go", GO)
    code = Code(repository=repository.folder, github="org/repo", api=github)
    assert (rules(check(f"{CLAIM} [Code:up.go:3-7:{local}].", code)), server.requests) == ([], [])
    assert rules(check(f"{CLAIM} [Code:up.go:3-7:a1b2c3d].", code)) == []


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (403, "You have exceeded a secondary rate limit."),
        (403, "You have triggered an abuse detection mechanism."),
        (429, ""),
    ],
)
def test_a_secondary_limit_that_names_no_time_stops_all_calls(github, server, status, message):
    server.on(f"{REPO}/pulls/468", Answer({"message": message}, status, {"x-ratelimit-remaining": "4000"}))
    for number in (468, 7):
        [finding] = check(f"{CLAIM} [GitHub:org/repo#{number}:merged:a1b2c3d].", github).findings
        assert finding.rule == "check-failed" and "rate limit" in finding.message
    code = Code(github="org/repo", api=github)
    assert rules(check(f"{CLAIM} [Code:a.go:1:a1b2c3d].", code)) == ["check-failed"]
    assert len(server.requests) == 1


def test_a_draft_is_open_and_its_state_is_in_the_evidence(github, server):
    server.on(f"{REPO}/pulls/470", pull(state="open", draft=True, merged=False, merged_at=None, closed_at=None))
    for state in ("open", "draft"):
        assert rules(check(f"{CLAIM} [GitHub:org/repo#470:{state}:{HEAD}].", github)) == []
    assert rules(check(f"{CLAIM} [GitHub:org/repo#468:draft:{HEAD}].", github)) == ["source-mismatch"]
    shipped = check(f"The change has shipped [GitHub:org/repo#470:open:{HEAD}].", github)
    assert rules(shipped) == ["source-mismatch"] and shipped.findings[0].message.endswith("is draft")
