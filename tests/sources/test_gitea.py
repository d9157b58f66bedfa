"""The GitHub and Code sources against a real Gitea, on loopback."""

import base64
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import httpx2
import pytest

from guardrail.sources import Code, GitHub
from tests.sources.world import CLAIM, GO, check, rules

pytestmark = pytest.mark.skipif(not shutil.which("gitea"), reason="gitea is not on PATH")

SETTINGS = """
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
DISABLE_GIT_HOOKS = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""


@pytest.fixture
def gitea(network):
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Gitea refuses to run as root
    user = "nobody" if is_root else getpass.getuser()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    network.open(port)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = Path(folder, "app.ini")
        settings.write_text(SETTINGS.format(user=user, folder=folder, port=port))
        for path in (folder, settings) if is_root else ():
            shutil.chown(path, user)
        command = [shutil.which("gitea"), "--config", settings, "--work-path", folder]
        how = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": folder, "USER": user}}
        how |= {"user": user, "extra_groups": []} if is_root else {}
        account = ["--username", "acme", "--password", "only-for-this-test", "--email", "acme@example.com", "--admin"]
        for arguments in (["migrate"], ["admin", "user", "create", *account, "--must-change-password=false"]):
            subprocess.run([*command, *arguments], check=True, capture_output=True, **how)
        process = subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how)
        try:
            with httpx2.Client(
                base_url=f"http://127.0.0.1:{port}/api/v1", auth=("acme", account[3]), timeout=60
            ) as api:
                eventually(lambda: api.get("/version"))
                yield api
        finally:
            process.kill()
            process.wait()


def eventually(request):
    for _ in range(300):
        try:
            return request().raise_for_status()
        except httpx2.HTTPError:
            time.sleep(0.1)
    return request().raise_for_status()


def test_pull_requests_issues_and_code(gitea, monkeypatch):
    def post(path, **body):
        return gitea.post(path, json=body).raise_for_status().json()

    monkeypatch.setenv("TOKEN", post("/users/acme/tokens", name="t", scopes=["read:repository", "read:issue"])["sha1"])
    gitea.auth, gitea.headers["Authorization"] = (
        None,
        "Bearer " + post("/users/acme/tokens", name="w", scopes=["all"])["sha1"],
    )
    post("/user/repos", name="old", private=True, auto_init=True, default_branch="main")
    gitea.patch("/repos/acme/old", json={"name": "repo"}).raise_for_status()
    post("/repos/acme/repo/branches", new_branch_name="work")
    content = base64.b64encode(GO.encode()).decode()
    shas = [
        post(f"/repos/acme/repo/contents/pkg/{n}.go", content=content, branch="work")["commit"]["sha"] for n in "abc"
    ]
    pull = post("/repos/acme/repo/pulls", title="Upgrade by digest", body=CLAIM, head="work", base="main")
    day = post("/repos/acme/repo/issues", title=CLAIM)["created_at"][:10]
    github = GitHub(url=str(gitea.base_url), token_env="TOKEN")

    def faults(citation, source=github):
        return rules(check(f"{CLAIM} {citation}.", source, Code(github="acme/repo", api=source)))

    assert faults(f"[GitHub:acme/repo#1:open:{shas[2][:7]}]({pull['html_url']})") == []
    eventually(lambda: gitea.post("/repos/acme/repo/pulls/1/merge", json={"Do": "merge"}))
    merge = gitea.get("/repos/acme/repo/pulls/1").json()["merge_commit_sha"]
    file_url = pull["html_url"].replace("pulls/1", f"src/commit/{shas[0]}/pkg/a.go#L3-L7")
    expected = {
        **{f"[GitHub:acme/repo#1:merged:{sha[:7]}]": [] for sha in (*shas, merge)},
        f"[GitHub:acme/old#1:merged:{day}]": [],
        f"[GitHub:acme/repo#2:open:{day}]": [],
        f"[GitHub:acme/repo#1:open:{day}]": ["source-mismatch"],
        f"[GitHub:acme/repo#1:merged:{pull['base']['sha']}]": ["source-mismatch"],
        f"[GitHub:acme/repo#3:open:{day}]": ["source-not-found"],
        f"[GitHub:acme/none#1:open:{day}]": ["source-not-found"],
        f"[Code:pkg/a.go:3-7:{shas[0][:7]}]({file_url})": [],
        f"[Code:pkg/a.go:3-8:{shas[0][:7]}]": ["source-not-found"],
        f"[Code:pkg/b.go:3:{shas[0][:7]}]": ["source-not-found"],
        f"[Code:pkg:1:{shas[0][:7]}]": ["source-not-found"],
        "[Code:pkg/a.go:3:fffffff]": ["source-not-found"],
    }
    assert {citation: faults(citation) for citation in expected} == expected
    monkeypatch.setenv("TOKEN", "f" * 40)
    assert faults(f"[GitHub:acme/repo#2:open:{day}]") == ["check-failed"]
