"""Tells what builds and test runs leave behind from ignored files that someone wrote."""

import re
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from posixpath import basename, dirname, join, splitext

from worksworn.domain.value_objects.file_names import BUILD_FOLDERS, BUILT_ENDINGS, folders_of

MOST_SAVED_BYTES = 100 * 1024 * 1024
"""How much of one worktree's build output is saved."""

_BY_PRODUCT = re.compile(
    r"""(^|/)(
        (coverage|lcov|junit|nosetests|test-results)([._-][^/]+)?\.(xml|json|info|lcov) | (c|cover[^/]*)\.out
        | [^/]+\.log(\.\d+)? | test[^/]*\.(db|sqlite3?) | [^/]+\.(db|sqlite3?)-(wal|shm|journal)
        | [^/]+\.lock | package-lock\.json | next-env\.d\.ts | \.pnp\.[^/]+ | install-state\.gz | \.dmypy\.json
        | _version\.py | compile_commands\.json | CMakeCache\.txt
        | [^/]+~ | \.(cache|astro|docusaurus|expo|wrangler|kotlin|bloop|metals|benchmarks|jekyll-cache)/.+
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
_PACKAGE = re.compile(r"\.(whl|egg|jar|war|gem|crate|nupkg|rlib|rmeta|js\.map|css\.map)$|-\d[^/]*\.(tar\.gz|tgz)$")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


class BuildOutput:
    """Judges ignored files, given the folders of the base and the paths of the base and of the other new files."""

    def __init__(self, base_folders: Container[str], sources: Collection[str]) -> None:
        self._base_folders = base_folders
        self._sources = sources
        self._names = set(map(basename, sources))
        self._stems = set(map(_stem, sources))
        self._stem_names = {basename(_stem(path)) for path in sources if _SOURCE.search(path)}
        self._projects = {"", *(dirname(path) for path in sources if _MANIFEST.fullmatch(basename(path)))}

    def includes(self, path: str) -> bool:
        if splitext(path)[1] in BUILT_ENDINGS or _BY_PRODUCT.search(path) or self._is_beside_its_source(path):
            return True
        return self._is_in_output(path)

    def is_compiled(self, path: str, start: bytes) -> bool:
        """Return whether both its place and its format show that a build made the file."""
        return self._is_in_output(path) and bool(is_program(start) or _PACKAGE.search(path))

    def has_source(self, path: str) -> bool:
        """Return whether the file that this backup or object file was made from is there too."""
        if path.endswith("~"):
            return path[:-1] in self._sources
        # A Java compiler names an inner class `Outer$Inner`.
        return basename(_stem(path)).partition("$")[0] in self._stem_names

    def _is_in_output(self, path: str) -> bool:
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


def too_much_to_save(sizes: Mapping[str, int], start: Callable[[str], bytes]) -> Iterator[str]:
    """Yield the build output that is over the limit. People write text and small files, so those are saved first."""
    room = MOST_SAVED_BYTES
    if sum(sizes.values()) > room:
        for path in sorted(sizes, key=lambda path: (bool(_CONTROL.search(start(path))), sizes[path], path)):
            if sizes[path] > room:
                yield path
            else:
                room -= sizes[path]


def _stem(path: str) -> str:
    return join(dirname(path), basename(path).partition(".")[0])
