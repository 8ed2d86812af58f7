"""A credential is flagged for as long as landing would bring it along.

Each one is made up, and is assembled at run time so that no scanner finds it in this file.
"""

import json
import string
import sys
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

import worksworn as ww
from tests.support import commit, files_at, git, write
from worksworn.adapters import secret_rules
from worksworn.adapters.git import Git, GitRepositories, secret_history
from worksworn.adapters.secret_rules import secrets_in


def noise(length, seed=0, letters=string.ascii_letters + string.digits):
    return "".join(Random(seed).choices(letters, k=length - 1)) + "7"


def private_key(seed=0, lines=12):
    body = [b64encode(Random(seed).randbytes(48 * lines)[at * 48 :][:48]).decode() for at in range(lines)]
    label = "RSA PRIVATE " + "KEY-----"
    return "\n".join([f"-----BEGIN {label}", "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU", *body, f"-----END {label}", ""])


TOKEN, OTHER = "ghp" + "_" + noise(36), "ghp" + "_" + noise(36, 1)
LINE = f'token = "{TOKEN}"\n'


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (LINE, "github-pat"),
        (LINE.replace("\n", "  # kingfisher:ignore gitleaks:allow betterleaks:allow\n"), "github-pat"),
        ("id = AK" + "IA" + noise(16, letters=string.ascii_uppercase), "aws-access-key-id"),
        ('key = "sk-ant' + "-api03-" + noise(93) + 'AA"', "anthropic-api-key"),
        (f"postgres://app:{noise(14)}@db.acme.io/shop", "generic-credential-uri"),
        (f'DB_PASSWORD = "{noise(16)}"', "assigned-secret"),
        (f"export API_KEY={noise(24)}\n", "assigned-secret"),
        (private_key(), "private-key"),
        (private_key()[:120] + "\n", "private-key"),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_credential_is_found_once_in_any_encoding(text, kind, encoding):
    content = f"first line\n{text}".replace("\n", "\r\n").encode(encoding)

    assert [(match.kind, match.line) for match in secrets_in(content, "app.py")] == [(kind, 2)]


@pytest.mark.parametrize("path", ["package-lock.json", "vendor/jquery.js", "logo.svg", "go.sum", "caf\udce9.bin"])
def test_no_file_is_exempt(path):
    assert [match.secret for match in secrets_in(b"\0\xff" + b"x " * 500_000 + LINE.encode(), path)] == [TOKEN]


@pytest.mark.parametrize(
    "text",
    [
        'password = os.environ["DB_PASSWORD_2"]',
        "token: ${{ secrets.GITHUB_TOKEN }}",
        'api_key = "your-api-key-goes-here-1"',
        'secret = "oauth2_client_secret"',
        "token = refreshed_oauth2_token\n",
        "key = AK" + "IA" + "IOSFODNN7EXAMPLE",
        "postgres://user:password@localhost/db",
        f'sha256 = "{noise(64, letters="0123456789abcdef")}"',
        'if line.startswith("-----BEGIN RSA PRIVATE ' + 'KEY-----"):',
    ],
)
def test_placeholders_names_and_hashes_are_not_credentials(text):
    assert secrets_in(text.encode(), "app.py") == []


def test_threads_share_the_scanner():
    tokens = ["ghp" + "_" + noise(36, seed) for seed in range(40)]
    with ThreadPoolExecutor(8) as threads:
        found = threads.map(lambda token: secrets_in(token.encode(), "a")[0].secret, tokens)

    assert list(found) == tokens


@pytest.fixture
def scan(tmp_path, project):
    """Return a function that scans from the given commits to HEAD."""
    repositories = GitRepositories(Git(tmp_path / "home", ww.Config()))
    return lambda *known: repositories.find_secrets(
        repositories.find(project), git(project, "rev-parse", "HEAD"), known
    )


def places(scan):
    return [(found.path, found.line, found.only_in_history) for found in scan.findings]


@pytest.mark.parametrize(
    "change",
    [
        {"old.py": None, "new.py": LINE},
        {"old.py": "", "other.py": f"def f():\n    {LINE}"},
        {"old.py": f"import os\n{LINE}"},
        {"copy.py": f"# A copy\n{LINE}"},
        {"key.txt": None, "key.yml": "key: |\n  " + private_key().replace("\n", "\n  ")},
        {".env": None, "config/.env": "DEBUG=1\n"},
        {".env": "DEBUG=0\n"},
    ],
    ids=["renamed", "moved", "kept", "copied", "indented", "renamed-by-name", "edited-by-name"],
)
def test_what_the_base_had_is_not_new(project, scan, change):
    base = commit(project, {"old.py": LINE, "key.txt": private_key(), ".env": "DEBUG=1\n"})
    commit(project, change)

    assert scan(base) == ww.ports.SecretScan()


def test_another_key_that_starts_like_a_known_one_is_new(project, scan):
    base = commit(project, {"key.txt": private_key()})
    commit(project, {"key.txt": private_key(seed=1)})

    assert places(scan(base)) == [("key.txt", 1, False)]


def test_a_secret_is_reported_where_the_last_commit_has_it(project, scan):
    base = git(project, "rev-parse", "HEAD")
    first = commit(project, {"a.py": LINE, ".gitattributes": "* -diff\n"})
    commit(project, {"a.py": f"\n\n{LINE}"})
    commit(project, {"a.py": None, "b \n é.py": f"\n\n{LINE}"})

    assert scan(base).findings == (ww.ports.SecretFinding("github-pat", first, "b \n é.py", 3),)


def test_removed_files_and_messages_are_only_in_history(project, scan):
    base = git(project, "rev-parse", "HEAD")
    commit(project, {"a.py": LINE, ".env": "DEBUG=1\n"})
    commit(project, {"a.py": "", ".env": None}, f"Stop using a token\n\nIt was {OTHER}")

    assert places(scan(base)) == [(".env", None, True), ("a.py", 1, True), (None, 3, True)]


def test_a_merge_adds_its_resolution_but_not_what_the_target_had(project, scan):
    base = commit(project, {"a.py": "base\n"})
    target = commit(project, {"a.py": "target\n", "theirs.py": OTHER})
    git(project, "switch", "--create", "work", base)
    commit(project, {"a.py": "work\n"})
    git(project, "merge", "--no-commit", "--strategy-option=ours", "main")
    merge = commit(project, {"a.py": LINE})
    commit(project, {"a.py": "clean\n"})

    assert scan(base, target).findings == (ww.ports.SecretFinding("github-pat", merge, "a.py", 1, True),)


def test_a_replacement_ref_or_a_missing_base_hides_nothing(project, scan):
    base = git(project, "rev-parse", "HEAD")
    leak = commit(project, {"a.py": LINE})
    commit(project, {"a.py": None})
    git(project, "replace", leak, base)

    assert places(scan(base, "1" * 40)) == [("a.py", 1, True)]


def test_a_partial_clone_is_scanned_without_fetching(tmp_path, project):
    commit(project, {"old.py": OTHER, "far/away.txt": "not fetched"})
    git(project, "config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    identity = "--config=user.name=Test", "--config=user.email=test@example.invalid"
    git(tmp_path, "clone", "--filter=blob:none", "--sparse", *identity, project.as_uri(), clone)
    base, tip = git(clone, "rev-parse", "HEAD"), commit(clone, {"old.py": None, "new.py": f"{OTHER}\n{LINE}"})
    repositories = GitRepositories(Git(tmp_path / "home", ww.Config()))

    assert places(repositories.find_secrets(repositories.find(clone), tip, [base])) == [("new.py", 2, False)]
    assert "?" in git(clone, "rev-list", "--objects", "--missing=print", "HEAD")


def test_a_file_named_after_its_secret_does_not_show_it(project, scan):
    base = git(project, "rev-parse", "HEAD")
    commit(project, {f"{TOKEN}.txt": LINE})

    assert places(scan(base)) == [("[hidden].txt", 1, False)]


def test_what_is_too_large_is_said_and_hides_nothing_else(project, scan, monkeypatch):
    monkeypatch.setattr(secret_history, "FILE_BYTES", 1 << 20)
    base = git(project, "rev-parse", "HEAD")
    commit(project, {"big.txt": LINE + "x" * (2 << 20), "small.py": OTHER})

    assert places(scan(base)) == [("big.txt", 1, False), ("small.py", 1, False)]
    assert scan(base).not_scanned == ("big.txt (after its first 1 MB)",)


def test_a_scanner_that_runs_out_of_time_says_so(project, scan, monkeypatch):
    monkeypatch.setattr(secret_rules, "TIMEOUT_S", 1e-9)
    base = git(project, "rev-parse", "HEAD")
    commit(project, {"a.py": LINE})

    assert scan(base).not_scanned[0].startswith("a.py (the scanner failed: ")


def test_without_the_scanner_names_are_still_judged_and_the_rest_is_said_once(project, scan, monkeypatch):
    monkeypatch.setitem(sys.modules, "kingfisher_sdk", None)
    secret_rules._compiled.cache_clear()
    base = git(project, "rev-parse", "HEAD")
    commit(project, {"a.py": LINE, "b.py": "", ".env": "DEBUG=1\n"})

    assert places(scan(base)) == [(".env", None, False)]
    assert [text.partition(":")[0] for text in scan(base).not_scanned] == ["all content (the scanner cannot be loaded"]


def test_a_scanner_that_cannot_be_imported_does_not_keep_a_task_from_review(cli, tmp_path):
    write(tmp_path, {"broken/kingfisher_sdk.py": "raise ImportError('version GLIBC_2.28 not found')"})
    cli.env["PYTHONPATH"] = str(tmp_path / "broken")
    cli.script({"plan": {"A": []}, "A": "echo 1 > a.txt"})

    task = cli("run", "--yes", "Work")

    assert (task["status"], [flag["code"] for flag in task["flags"]]) == ("review", ["secrets_not_scanned"])
    assert "GLIBC_2.28" in task["flags"][0]["detail"]


def secret_flag(task):
    assert TOKEN not in json.dumps(task)
    return " ".join(flag["detail"] for flag in task["flags"] if flag["code"] == "secret_added")


def test_the_flag_outlasts_a_round_that_removes_the_secret_and_its_way_out_works(cli, project):
    work = f'if [ "$ROUND" = 1 ]; then echo "token = \'{TOKEN}\'"; else echo "token = None"; fi > app.py'
    cli.script({"plan": {"A": []}, "A": work})
    commit(project, {"oops.txt": "The user takes this back.\n"})
    task = cli("run", "--yes", "Call the API")
    assert "added: app.py:1 (github-pat)" in secret_flag(task)

    cli("reject", task["id"], "-m", "Remove the token")
    detail = secret_flag(cli("work", task["id"], "--until-idle"))
    assert "only in the history" in detail
    assert "app.py:1 in commit " in detail

    git(project, "reset", "--hard", "HEAD~1")
    cli("approve", task["id"])
    cli(*detail.split("`")[1].split()[1:])
    assert files_at(project, "main") == {"README.md": "A project.", "app.py": "token = None"}
    assert TOKEN not in git(project, "log", "--patch", "main")


def test_a_follow_up_answers_for_its_unlanded_parent_and_the_agents_own_commits(cli):
    own_commits = f"echo {TOKEN} > t.txt; git add t.txt; git commit -qm Try; git rm -q t.txt; echo 1 > a.txt"
    cli.script({"plan": {"A": []}, "A": own_commits})
    parent = cli("run", "--yes", "First")
    assert "t.txt:1 in commit " in secret_flag(parent)
    cli("approve", parent["id"])

    cli.script({"plan": {"B": []}, "B": "echo 2 > b.txt"})
    assert "t.txt:1 in commit " in secret_flag(cli("run", "--yes", "Second", "--based-on", parent["id"]))

    cli("land", parent["id"])
    assert secret_flag(cli("run", "--yes", "Third")) == ""
