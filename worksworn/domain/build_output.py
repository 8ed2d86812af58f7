"""Tells what builds and test runs leave behind from ignored files that someone wrote."""

import re
from collections.abc import Collection, Container
from posixpath import basename, dirname, join, splitext

from worksworn.domain.value_objects.file_names import BUILD_FOLDERS, BUILT_ENDINGS, folders_of

_BY_PRODUCT = re.compile(
    r"""(^|/)(
        (coverage|lcov|junit|nosetests|test-results)([._-][^/]+)?\.(xml|json|info|lcov) | (c|cover[^/]*)\.out
        | [^/]+\.log(\.\d+)? | test[^/]*\.(db|sqlite3?) | [^/]+\.(db|sqlite3?)-(wal|shm|journal)
        | [^/]+\.lock | package-lock\.json | next-env\.d\.ts | \.pnp\.[^/]+ | install-state\.gz | \.dmypy\.json
        | _version\.py | compile_commands\.json | CMakeCache\.txt
        | \.(astro|docusaurus|expo|wrangler|kotlin|bloop|metals|benchmarks|jekyll-cache)/.+
    )$""",
    re.VERBOSE,
)
_MANIFEST = re.compile(
    r"package\.json|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod|pom\.xml|build\.(gradle(\.kts)?|sbt)|mix\.exs"
    r"|pubspec\.yaml|CMakeLists\.txt|Makefile|meson\.build|.+\.[cf]sproj"
)
# Bundlers write JavaScript and declarations, so those endings do not show that a person wrote the file.
_SOURCE = re.compile(r"(\.(py|sh|[jt]sx|vue|svelte|go|rs|rb|java|kt|scala|swift|php|c|cpp|cs|sql|md)|(?<!\.d)\.ts)$")
_COMPILED_ENDINGS = (".js", ".mjs", ".cjs", ".d.ts", ".css")
_COMPILED_FROM = (".ts", ".tsx", ".mts", ".cts", ".scss", ".sass", ".less")
_MIRRORS_OF_SRC = ("lib", "es", "esm", "cjs", "types", "bin")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class BuildOutput:
    """Judges ignored files, given the folders of the base and the paths of the base and of the other new files."""

    def __init__(self, base_folders: Container[str], sources: Collection[str]) -> None:
        self._base_folders = base_folders
        self._sources = sources
        self._names = set(map(basename, sources))
        self._stems = set(map(_stem, sources))
        self._projects = {"", *(dirname(path) for path in sources if _MANIFEST.fullmatch(basename(path)))}

    def includes(self, path: str) -> bool:
        if splitext(path)[1] in BUILT_ENDINGS or _BY_PRODUCT.search(path) or self._is_beside_its_source(path):
            return True
        return any(self._is_output(path, folder) for folder in folders_of(path) if folder not in self._base_folders)

    def may_be_a_copy(self, path: str) -> bool:
        """Return whether a source file has the same name, since builds copy sources and resources."""
        return basename(path) in self._names

    def _is_beside_its_source(self, path: str) -> bool:
        return path.endswith(_COMPILED_ENDINGS) and any(_stem(path) + end in self._sources for end in _COMPILED_FROM)

    def _is_output(self, path: str, folder: str) -> bool:
        name, parent, inside = basename(folder), dirname(folder), path.removeprefix(f"{folder}/")
        # A folder such as `lib` holds sources in one repository, and what is compiled from `src` in another.
        if name in _MIRRORS_OF_SRC and _stem(join(parent, "src", inside)) in self._stems:
            return True
        if name not in BUILD_FOLDERS:
            return name == "bin" and inside.startswith(("Debug/", "Release/"))
        # Tools build beside their project's manifest. Elsewhere, as in `tools/build`, source code is written by hand.
        if parent not in self._projects:
            return "src" not in parent.split("/") and not _SOURCE.search(path)
        # They put the source code that they generate in subfolders, unlike whoever writes `build/release.sh`.
        return "/" in inside or not _SOURCE.search(path) or self.may_be_a_copy(path)


def is_program(start: bytes) -> bool:
    """Return whether a file that starts with these bytes is a compiled program, which often has no telling name."""
    return start.startswith(_PROGRAM_STARTS)


def _stem(path: str) -> str:
    return join(dirname(path), basename(path).partition(".")[0])
