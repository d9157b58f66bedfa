import pytest

from guardrail.sources import Code
from tests.sources.world import CLAIM, GO, Repository, check, rules


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repository = Repository(tmp_path_factory.mktemp("project"))
    (repository.folder / "link.go").symlink_to("pkg/up.go")
    names = ("pkg/up.go", "pkg/__init__.py", "app/[id]/page.tsx", "a b/ü:x.go", "-dash.go")
    odd = {"crlf.go": GO.replace("\n", "\r\n").rstrip(), "feed.go": GO.replace("// ", "//\f"), "logo.png": b"\x89\0\0"}
    repository.sha = repository.commit({**dict.fromkeys(names, GO), **odd})
    repository.later = repository.commit({"pkg/up.go": "package upgrade\n", "new.go": GO})
    repository.git("remote", "add", "origin", "https://bot:s3cret@forge.test/org/repo.git")
    repository.git("remote", "add", "fork", "git@forge.test:me/repo.git")
    return repository


def cite(project, body, claim=CLAIM, link=""):
    citation = f"[Code:{body}:{project.sha[:7]}]{link}"
    return check(f"{claim} {citation}.", Code(repository=project.folder))


@pytest.mark.parametrize(
    "body",
    [
        *("pkg/up.go:3-7", "pkg/up.go:4", "./pkg/up.go:L3-L7", "pkg/__init__.py:4", r"pkg/\_\_init\_\_.py:4"),
        *("app/[id]/page.tsx:4", "a b/ü:x.go:4", "-dash.go:4", "crlf.go:4-7"),
    ],
)
def test_lines_that_exist(project, body):
    assert cite(project, body).status == "grounded"


@pytest.mark.parametrize(
    "body", ["pkg/up.go:7-8", "feed.go:8", "new.go:1", "pkg:1", "link.go:1", "pkg/*.go:1", "PKG/up.go:1", ":(top)x:1"]
)
def test_lines_that_do_not(project, body):
    assert rules(cite(project, body)) == ["source-not-found"]


def test_a_commit_of_digits_alone_still_marks_a_citation(project):
    assert rules(check(f"{CLAIM} [Code::(top)x:1:1234567].", Code(repository=project.folder))) == ["source-not-found"]


@pytest.mark.parametrize(
    "body",
    ["pkg/up.go", "pkg/up.go:0", "pkg/up.go:7-3", "pkg/up.go:x", "../up.go:1", "/pkg/up.go:1", "a//b:1", "a\0b:1"],
)
def test_malformed(project, body):
    assert rules(cite(project, body)) == ["malformed-citation"]


@pytest.mark.parametrize("revision", ["HEAD", "main", "--output=written", "abc12"])
def test_only_a_hash_names_a_commit(project, revision):
    result = check(f"{CLAIM} [Code:pkg/up.go:4:{revision}].", Code(repository=project.folder))
    assert rules(result) == ["malformed-citation"]


def test_only_a_commits_hash(project):
    project.git("branch", "deadbeef", project.sha)
    for sha in ("deadbeef", "f" * 40, project.git("rev-parse", f"{project.sha}^{{tree}}")):
        assert rules(check(f"{CLAIM} [Code:pkg/up.go:4:{sha}].", Code(repository=project.folder))) == [
            "source-not-found"
        ]


@pytest.mark.parametrize(
    ("claim", "lines", "expected"),
    [
        ("It falls back to the image digest", "4", []),
        ("The maximum number of retries is 3", "5", []),
        ("The maximum number of retries is 9", "5", ["number-not-found"]),
        ("The retries are limited at line 5", "3-7", []),
        ("The retries are limited at line 50", "3-7", ["number-not-found"]),
        ("The logic is implemented in this function", "3-7", []),
        ("Lines 3-7 choose the image", "3-7", []),
        ("Invoices are emailed to customers every month", "3-7", ["unsupported-claim"]),
        ('A comment says "chooses the image"', "4-7", ["quote-not-found"]),
    ],
)
def test_the_cited_lines_are_the_evidence(project, claim, lines, expected):
    assert rules(cite(project, f"pkg/up.go:{lines}", claim)) == expected


@pytest.mark.parametrize(
    ("link", "is_right"),
    [
        ("https://forge.test/org/repo/blob/{sha}/pkg/up.go#L3-L7", True),
        ("https://forge.test/me/repo/src/commit/{sha}/pkg/up.go", True),
        ("pkg/up.go#L3-L7", True),
        ("https://forge.test/org/repo/blob/{sha}/pkg/up.go#L1-L2", False),
        ("https://forge.test/org/repo/blob/{sha}/pkg/other.go", False),
        ("https://forge.test/org/repo/blob/main/pkg/up.go", False),
        ("https://other.test/org/repo/blob/{sha}/pkg/up.go", False),
        ("https://other.test/pkg/up.go", False),
    ],
)
def test_links(project, link, is_right):
    result = cite(project, "pkg/up.go:3-7", link=f"({link.format(sha=project.sha[:10])})")
    assert rules(result) == ([] if is_right else ["source-mismatch"])
    assert "s3cret" not in result.explain()


def test_a_link_needs_a_known_home(repository):
    sha = repository.commit({"up.go": GO})
    report = f"{CLAIM} [Code:up.go:4:{sha}](https://forge.test/r/blob/{sha}/up.go)."
    assert rules(check(report, Code(repository=repository.folder))) == ["check-failed"]
    assert rules(check(report, Code(repository=repository.folder, web_url="https://forge.test/r"))) == []


def test_a_binary_file(project):
    assert rules(cite(project, "logo.png:1")) == ["check-failed"]


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_clone_that_lacks_history_cannot_tell(project, tmp_path, option):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "--quiet", "--no-checkout", option, project.folder.as_uri(), tmp_path / "clone")
    result = check(f"{CLAIM} [Code:pkg/up.go:4:{project.sha}].", Code(repository=tmp_path / "clone"))
    assert (rules(result), result.invalid_citations) == (["check-failed"], ())


def test_no_repository_and_no_git(project, tmp_path, monkeypatch):
    assert rules(check(f"{CLAIM} [Code:a:1:a1b2c3d].", Code(repository=tmp_path / "none"))) == ["check-failed"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "git could not be run" in cite(project, "pkg/up.go:4").findings[0].message


def test_a_hooks_environment_and_replacements_are_ignored(repository, project, monkeypatch):
    true, other = repository.commit({"up.go": GO}), repository.commit({"up.go": "x\n"})
    repository.git("replace", true, other)
    monkeypatch.setenv("GIT_DIR", str(project.folder / ".git"))
    assert check(f"{CLAIM} [Code:up.go:4:{true}].", Code(repository=repository.folder)).status == "grounded"
