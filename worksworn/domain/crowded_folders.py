"""Finds the folders to which more files were added than anyone writes by hand."""

from collections import Counter
from collections.abc import Collection, Container
from posixpath import dirname, splitext

from worksworn.domain.value_objects.file_names import folders_of

MOST_NEW_FILES = 10_000
"""A generator can write thousands of files that are work, and here only their number says otherwise."""
MOST_FILES_IN_SUBFOLDERS = 2000
"""The limit is lower for many new folders side by side, which is how installed packages look."""
_MOST_NEW_SUBFOLDERS = 10


class CrowdedFolders:
    def __init__(self, base_folders: Container[str], new_files: Collection[str]) -> None:
        self._base_folders = base_folders
        self._siblings = Counter((dirname(path), splitext(path)[1]) for path in new_files)
        self._counts = Counter(
            folder for path in new_files for folder in folders_of(path) if folder not in base_folders
        )
        self._subfolder_counts: dict[str, list[int]] = {}
        for folder, count in self._counts.items():
            self._subfolder_counts.setdefault(dirname(folder), []).append(count)
        self._crowded = set(filter(self._is_crowded, self._counts))
        self._shared = set(filter(self._had_packages_installed, self._subfolder_counts))

    def around(self, path: str) -> str | None:
        """Return the folder in which too many files were added, if the file is among them."""
        new_folders = [folder for folder in folders_of(path) if folder not in self._base_folders]
        if not new_folders:
            return dirname(path) if self._siblings[dirname(path), splitext(path)[1]] > MOST_NEW_FILES else None
        if dirname(new_folders[0]) in self._shared:
            return new_folders[0]
        return next((folder for folder in new_folders if folder in self._crowded), None)

    def _is_crowded(self, folder: str) -> bool:
        # A new project's own files must not be blamed for a subfolder that has nearly all the files.
        count = self._counts[folder]
        return count > MOST_NEW_FILES and max(self._subfolder_counts.get(folder, [0])) < 0.9 * count

    def _had_packages_installed(self, folder: str) -> bool:
        """Return whether many new subfolders are crowded only together, as after ``pip install --target .``."""
        small = [count for count in self._subfolder_counts[folder] if count <= MOST_FILES_IN_SUBFOLDERS]
        return len(small) > _MOST_NEW_SUBFOLDERS and sum(small) > MOST_FILES_IN_SUBFOLDERS
