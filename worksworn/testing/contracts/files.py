"""Contract tests for the ``Files`` port."""

import pytest

from worksworn.domain.errors import Refused
from worksworn.testing.contracts.base import StoreContract
from worksworn.testing.contracts.samples import run_concurrently


class FilesContract(StoreContract):
    """Tests a ``Files`` adapter: transcripts and artifacts.

    Supply the fixture ``open_store``, which is a function. Each ``open_store(name)`` call must return an adapter for
    the store with that name. Every store must be empty when a test begins.
    """

    transcript_bound = 8 * 1024 * 1024
    """The maximum size of a transcript, in bytes. Override it if your adapter has another limit."""

    @pytest.fixture
    def files(self, handle):
        return handle()

    @pytest.fixture
    def folder(self, tmp_path):
        folder = tmp_path / "work"
        (folder / "out").mkdir(parents=True)
        (folder / "out" / "report.bin").write_bytes(b"\xff\0report")
        (tmp_path / "secret").write_text("not the agent's")
        (folder / "link").symlink_to(tmp_path / "secret")
        return folder

    def test_a_transcript_is_readable_at_once_by_anyone(self, handle, files):
        files.append_transcript("s1", "naïve ")
        files.append_transcript("s2", "another session")
        files.append_transcript("s1", "😀\r\n")
        assert handle().read_transcript("s1")[0] == "naïve 😀\r\n"

    def test_a_reader_goes_on_from_the_position_that_it_was_given(self, files):
        text, position = files.read_transcript("s1")
        assert text == ""
        for added in ("é中", "", "more"):
            files.append_transcript("s1", added)
            text, position = files.read_transcript("s1", position)
            assert text == added

    def test_past_its_bound_a_transcript_drops_its_oldest_part_and_a_reader_keeps_its_place(self, files):
        files.append_transcript("s1", "oldest")
        for _ in range(9):
            files.append_transcript("s1", "x" * (self.transcript_bound // 8))
        text, position = files.read_transcript("s1")
        assert (0 < len(text) <= self.transcript_bound, "oldest" in text) == (True, False)
        files.append_transcript("s1", "newest")
        assert files.read_transcript("s1", position)[0] == "newest"

    def test_threads_lose_none_of_each_others_text(self, files):
        run_concurrently(8, lambda number: [files.append_transcript("s1", f"{number}-{n}\n") for n in range(20)])
        assert len(set(files.read_transcript("s1")[0].split())) == 160

    def test_an_artifact_is_a_copy_that_outlives_its_source(self, handle, files, folder):
        files.save_artifacts("s1", folder, ["out/report.bin"])
        (folder / "out" / "report.bin").write_text("changed")
        assert handle().artifact("s1", "out/report.bin").read_bytes() == b"\xff\0report"
        assert not files.artifact("s2", "out/report.bin").exists()

    @pytest.mark.parametrize("path", ["missing", "../secret", "link"])
    def test_a_file_that_is_missing_or_resolves_outside_is_refused(self, files, folder, path):
        with pytest.raises(Refused):
            files.save_artifacts("s1", folder, ["out/report.bin", path])
        assert not files.artifact("s1", path).exists()

    def test_the_place_of_an_artifact_is_known_beforehand_absolute_and_free_of_symlinks(self, files, folder):
        (folder / "inner").symlink_to(folder / "out" / "report.bin")
        place = files.artifact("s1", "inner")
        files.save_artifacts("s1", folder, ["inner"])
        assert files.artifact("s1", "inner") == place == place.resolve()
        assert place.read_bytes() == b"\xff\0report"
