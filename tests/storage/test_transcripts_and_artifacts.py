import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from worksworn.adapters import transcripts_and_artifacts as module
from worksworn.adapters.transcripts_and_artifacts import ARTIFACT_BYTES, HomeFiles
from worksworn.domain.errors import Refused, StorageFault


@pytest.fixture
def files(tmp_path):
    return HomeFiles(tmp_path / "home")


@pytest.fixture
def work(tmp_path):
    work = tmp_path / "work"
    (work / "out").mkdir(parents=True)
    (work / "out" / "report.txt").write_text("report")
    return work


@pytest.fixture
def small_logs(monkeypatch):
    monkeypatch.setattr(module, "LOG_BYTES", 1000)


def test_another_process_reads_a_transcript_at_once(files):
    files.append_transcript("x1", "héllo ")
    files.append_transcript("x1", "lone \udc80")
    assert subprocess.check_output(["cat", files.transcript("x1")]).decode() == "héllo lone ?"


def test_a_transcript_that_has_not_begun_is_empty(files):
    assert files.read_transcript("x1") == ("", 0)


@pytest.mark.parametrize("piece", ["日本語" * 7, "日本語" * 700])
def test_a_long_transcript_keeps_its_newest_part_in_whole_characters(files, small_logs, piece):
    for _ in range(100):
        files.append_transcript("x1", piece)
        assert files.transcript("x1").stat().st_size <= 1000
    files.append_transcript("x1", "the end")
    notice, kept = files.transcript("x1").read_text().split("\n")
    whole = (piece * 100 + "the end").encode()
    assert len(kept.encode()) > 490
    assert whole.endswith(kept.encode())
    assert notice == f"[worksworn dropped the first {len(whole) - len(kept.encode())} bytes]"


def test_a_follower_sees_everything_once_while_the_oldest_part_is_dropped(files, small_logs, tmp_path):
    follower, position = HomeFiles(tmp_path / "home"), 0
    for number in range(500):
        files.append_transcript("x1", f"línea {number}\n")
        text, position = follower.read_transcript("x1", position)
        assert text == f"línea {number}\n"


def test_a_follower_that_fell_behind_is_told(files, small_logs):
    files.append_transcript("x1", "a" * 3000)
    assert files.read_transcript("x1", 10) == ("[worksworn dropped the first 2500 bytes]\n" + "a" * 500, 3000)


def test_threads_lose_nothing_of_a_transcript(files, small_logs):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: files.append_transcript("x1", "a" * 100), range(400)))
    assert files.read_transcript("x1")[1] == 40_000


def test_a_home_that_cannot_be_written_is_a_storage_fault(files, tmp_path):
    (tmp_path / "home").write_text("")
    with pytest.raises(StorageFault, match="transcript of x1"):
        files.append_transcript("x1", "text")


def test_artifacts_are_found_by_the_path_that_was_declared(files, work, tmp_path):
    (work / "link").symlink_to("out/report.txt")
    paths = ["out/report.txt", "./out/../link", str(work / "out/report.txt"), "../work/link"]
    for _ in range(2):
        files.save_artifacts("x1", work, paths)
    (work / "out/report.txt").unlink()
    for path in paths:
        assert files.artifact("x1", path).read_text() == "report"
        assert files.artifact("x1", path).resolve().is_relative_to(tmp_path / "home/artifacts/x1")


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("missing", "does not exist"),
        ("missing/../out/report.txt", "does not exist"),
        ("nul\0", "does not exist"),
        ("loop", "does not exist"),
        ("../other", "outside"),
        ("way-out", "outside"),
        ("up/other", "outside"),
        ("out", "not a regular file"),
        ("", "not a regular file"),
        ("pipe", "not a regular file"),
        ("huge", "the limit is 33,554,432"),
    ],
)
def test_one_bad_artifact_is_refused_and_none_is_saved(files, work, tmp_path, path, problem):
    (tmp_path / "other").write_text("not theirs")
    (work / "way-out").symlink_to(tmp_path / "other")
    (work / "up").symlink_to("..")
    (work / "loop").symlink_to("loop")
    os.mkfifo(work / "pipe")
    (work / "huge").touch()
    os.truncate(work / "huge", ARTIFACT_BYTES + 1)
    with pytest.raises(Refused, match=problem) as refusal:
        files.save_artifacts("x1", work, ["out/report.txt", path])
    assert refusal.value.code == "invalid_artifact"
    assert not (tmp_path / "home").exists()


def test_all_that_is_stored_is_private(files, work, small_logs, tmp_path):
    files.append_transcript("x1", "short")
    files.append_transcript("x2", "long" * 1000)
    files.save_artifacts("x1", work, ["out/report.txt"])
    for path in [tmp_path / "home", *(tmp_path / "home").rglob("*")]:
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path
