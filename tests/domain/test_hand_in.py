"""Which files are work, and how long the others stay flagged."""

import pytest
from attrs import frozen

from tests.domain.story import STAT, task
from worksworn.domain.build_output import MOST_SAVED_BYTES, too_much_to_save
from worksworn.domain.commands import RejectSubtask
from worksworn.domain.copied_secrets import secrets_of
from worksworn.domain.hand_in import Omission, Screen
from worksworn.domain.value_objects.file_names import is_credential_name
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.left_out import LeftOut, WorkRules, left_out_flags, shortened
from worksworn.domain.work_reports import RecordCollection


@frozen
class File:
    path: str
    ignored: bool = False
    start: bytes = b""
    size = size_in_base = 1
    link = inner_worktree = None
    adds_markers = in_lfs = moved = copied = has_copied_secret = from_setup = False


def judge(path, *, ignored=False, start=b"", base=(), added=(), deleted=(), ignored_too=()):
    screen = Screen(WorkRules(), set(base), {path, *added}, deleted, {*[path] * ignored, *ignored_too})
    return screen.omission(File(path, ignored, start))


def many(pattern, count):
    return [pattern.format(number) for number in range(count)]


@pytest.mark.parametrize(
    "path", [".env", "a/.env.local", "oops.env", "id_ed25519", "deploy_id_rsa", "tls.key", "a.p12"]
)
def test_WT8_a_credential_is_known_by_its_name(path):
    assert is_credential_name(path)


@pytest.mark.parametrize("path", [".env.example", "sample.env", "id_rsa.pub", "valid_rsa", "env.py", ".env.d.ts"])
def test_WT8_a_template_or_a_similar_name_is_no_credential(path):
    assert not is_credential_name(path)


@pytest.mark.parametrize(
    ("path", "others", "reason"),
    [
        ("web/lib/util.js", [], "ignored"),
        ("web/lib/util.js", ["web/src/util.ts"], "build"),
        ("dist/app.js", [], "build"),
        ("src/build/plan.py", [], "ignored"),
        ("build/release.sh", ["build/test.sh"], "ignored"),
        ("tools/build/plan.py", [], "ignored"),
        ("api/build/lib/plan.py", ["api/pyproject.toml"], "build"),
        ("dist/.env", [], "credential"),
        ("web/vendor/patch.js", [], "ignored"),
        ("node_modules/a/.env", [], "cache"),
    ],
)
def test_WT8_an_ignored_file_is_build_output_only_if_the_repository_suggests_it(path, others, reason):
    assert judge(path, ignored=True, base=others).reason == reason


def test_WT8_dependencies_are_known_by_a_marker_or_by_their_number():
    assert judge("e/bin/pip", added=["e/pyvenv.cfg"]) == Omission("dependencies", "e")
    assert judge("vendor/a.go", added=many("vendor/{}.go", 101)) == Omission("dependencies", "vendor")
    installed = many("app/libs/{}/init.py", 12_000)
    assert judge(installed[0], added=installed) == Omission("dependencies", "app/libs")
    assert judge("app/main.py", added=installed) is None


def test_WT8_a_moved_folder_is_work_however_large():
    assert judge("new/1.py", added=many("new/{}.py", 12_000), deleted=many("old/{}.py", 12_000)) is None


def test_WT8_a_repository_that_commits_its_dependencies_may_add_any_number():
    added = many("vendor/big/{}.go", 12_000)
    assert judge(added[0], added=added, base=["vendor/modules.txt"]) is None


def test_WT8_a_long_list_is_counted_in_the_flag():
    items = shortened(LeftOut(path, "ignored", "/saved") for path in many("lib/{}", 5000))
    (flag,) = left_out_flags(items)
    assert (len(items), "and 4980 more.\nSaved in /saved." in flag.detail) == (20, True)


@pytest.mark.parametrize("path", ["public_key.pem", "jwt.pub.key.pem", "locales/en/credentials.json", ".xcode.env"])
def test_WT8_a_public_key_or_a_projects_usual_file_is_no_credential(path):
    assert not is_credential_name(path)


def test_WT8_a_private_key_is_a_credential_whatever_its_name():
    start = "-----BEGIN {}-----\n".format
    assert judge("deploy", start=start("OPENSSH PRIVATE KEY").encode()) == Omission("credential")
    assert [judge("a.pem", start=start(kind).encode()) for kind in ("CERTIFICATE", "PUBLIC KEY")] == [None, None]


@pytest.mark.parametrize(
    "path",
    [
        *("coverage.xml", "api/junit.xml", "cover.out", "log/test.log", "test.sqlite3", "app.db-wal", "uv.lock"),
        *("next-env.d.ts", "playwright-report/index.html", "var/cache/a.bin", ".astro/types.d.ts", "dist/index.d.ts"),
        *("src/web/dist/app.js", "src/Api/obj/Debug/Api.AssemblyInfo.cs", "src/Api/bin/Debug/Api.deps.json"),
        *("src/web/a.js", "src/web/a.d.ts", "build/app.py"),
    ],
)
def test_WT8_what_builds_and_tests_leave_in_ignored_places_raises_no_flag(path):
    base = ["src/web/package.json", "src/web/a.ts", "src/Api/Api.csproj", "app.py"]
    assert judge(path, ignored=True, base=base).reason in ("build", "cache")


def test_WT8_a_builds_copy_of_a_committed_key_raises_no_flag():
    assert judge("target/classes/a.jks", ignored=True, base=["src/main/resources/a.jks"]) == Omission("build")


def test_WT8_an_ignored_program_is_build_output_but_a_script_is_not():
    assert [judge("serve", ignored=True, start=start).reason for start in (b"\x7fELF", b"#!/")] == ["build", "ignored"]


@pytest.mark.parametrize(
    "path", ["build/release.sh", "coverage/models.py", "app/build/Page.vue", "tools/build/a/b.py", "src/cache/lru.js"]
)
def test_WT8_ignored_source_code_is_flagged_although_its_folder_is_named_like_output(path):
    assert judge(path, ignored=True, base=["pyproject.toml", "tools/setup.sh"]) == Omission("ignored")


@pytest.mark.parametrize("path", ["build/a.py", "env/a.py", "vendor/a.py", "cache/a.py", "a.log", ".m2/settings.xml"])
def test_WT8_a_new_folder_that_is_not_ignored_is_work_whatever_it_is_called(path):
    assert judge(path) is None


def test_WT8_a_new_project_is_not_blamed_for_what_its_tools_made():
    made = [*many("app/target/{}.bin", 7500), *many("app/dist/{}.js", 7500)]
    assert judge("app/main.rs", added=made, ignored_too=made) is None
    assert judge("app/main.rs", added=[*made, "app/target/CACHEDIR.TAG"]) is None


@pytest.mark.parametrize("place", ["", "lib/"])
def test_WT8_packages_that_are_installed_into_a_folder_of_the_repository_are_dependencies(place):
    installed = [f"{place}{package}/{file}" for package in range(30) for file in range(100)]
    assert judge(installed[0], added=installed, base=["lib/a.py"]) == Omission("dependencies", f"{place}0")
    assert judge("lib/b.py", added=installed, base=["lib/a.py"]) is None


def hand_in(t, title, left_out=(), changes=()):
    t.run("worker", title).do(RecordCollection(t.claim("collect", title), "work", STAT, left_out, changes))
    t.merge(t[title].job)
    return [item.path for worktree in t.world.worktrees(t.state) for item in worktree.left_out]


def test_WT7_what_is_left_out_stays_recorded_until_a_later_commit_delivers_it():
    t = task("A", "B")
    items = LeftOut("a.py", "conflict_markers"), LeftOut("lib/b.js", "ignored"), LeftOut("sub/", "submodule")
    assert hand_in(t, "A", items) == ["a.py", "lib/b.js", "sub/"]
    assert hand_in(t, "B", changes=(Change("a.py", "modified"), Change("lib/b.js", "added"))) == ["a.py", "sub/"]
    t.check_tip().do(RejectSubtask(t["A"].id, "Again"))
    assert hand_in(t, "A", changes=(Change("sub", "modified"),)) == ["a.py"]


@pytest.mark.parametrize("path", [".cache/notes.md", "tests/data/sample.o", "draft~", "Odd.class"])
def test_WT8_a_guess_from_a_name_is_flagged_unless_git_ignores_the_file(path):
    assert (judge(path).reason, judge(path, ignored=True).reason) == ("leftover", "build")


@pytest.mark.parametrize("path", ["main.o", "src/main.c~", "out/App$1.class"])
def test_WT8_what_was_made_from_a_source_is_saved_without_a_flag(path):
    assert judge(path, base=["src/main.c", "App.java"]) == Omission("build")


def test_WT8_text_and_small_files_are_saved_first():
    sizes = {"data.csv": MOST_SAVED_BYTES - 10, "logo.png": 10, "blob": 11, "huge.txt": MOST_SAVED_BYTES + 1}
    dropped = too_much_to_save(sizes, lambda path: b"a,b" if path.endswith((".csv", ".txt")) else b"\0")
    assert set(dropped) == {"blob", "huge.txt"}


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("export API_KEY='abc123def' # mine", "abc123def"),
        ('"password": "hunter2hunter2",', "hunter2hunter2"),
        ("DATABASE_URL=postgres://app:s3cretpw9@db/app", "s3cretpw9"),
        ("DB_PASSWORD=postgres", "DB_PASSWORD=postgres"),
        ("STRIPE=a1b2c3d4e5f6a1b2c3d4e5f6a1", "a1b2c3d4e5f6a1b2c3d4e5f6a1"),
    ],
)
def test_WT8_a_copied_files_secrets_are_known_by_their_names_or_their_form(line, secret):
    assert secrets_of(".env", line.encode()) == {secret.encode()}


def test_WT8_a_copied_files_other_settings_are_no_secrets():
    lines = "DEBUG=true PORT=8080 AUTH=false TOKEN= SECRET=changeme KEY=${OTHER} URL=http://localhost:8080/v1"
    more = "TLS_KEY=./certs/a1.key REGION=eu-west-1 PUBLIC_KEY=abc123def456 TOKEN_TTL=3600"
    assert secrets_of(".env", "\n".join(f"{lines} {more}".split()).encode()) == set()


def test_WT8_the_flag_has_a_line_for_each_reason_and_only_advice_that_applies():
    junk = [LeftOut(".env", "credential", "/s"), LeftOut("node_modules/", "dependencies", "/s")]
    flag, _ = left_out_flags([*junk, LeftOut("a stash", "set_aside", "refs/a")])
    assert flag.detail.splitlines()[1:] == [
        "A private key, or named like a credential: .env.",
        "Installed dependencies, or too many files to be written by hand: node_modules/.",
        "Saved in /s.",
        "Not on the worker's branch: a stash.",
        "Saved in refs/a. To get at it, run `git stash apply refs/a`.",
    ]
