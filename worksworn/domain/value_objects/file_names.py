"""What a file's path alone says about it: that it is a credential, a cache or build output."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from posixpath import normpath, splitext

_CREDENTIAL = re.compile(
    r"""(^|/)(
        \.env([._-][^/]+)? | [^/]+\.env
        | ([^/]*[._-])?id_(rsa|dsa|ecdsa|ed25519)(_sk)?([_-][^/.]+|\.(bak|old|pem))?
        | [^/]+\.(p12|pfx|ppk|jks|kdbx|tfstate|tfstate\.backup)
        | ([^/]*[._-])?(private|privkey|key)\.pem | ([^/]*[._-])?(private|server|client|tls|ssl|master|secret)\.key
        | [._]netrc | \.pgpass | \.pypirc | \.git-credentials | \.htpasswd | \.vault-token | \.s3cfg
        | \.?credentials\.json | client_secret[^/]*\.json | service[_-]account([_-]key)?\.json
        | \.aws/credentials | \.docker/config\.json | \.kube/config | \.gnupg/.+
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_HARMLESS = re.compile(
    r"""(^|[/._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema)([._-][^/]*)?$ | \.(py|[cm]?[jt]s|md|j2)$
    | (^|[/._-])pub(lic)?([._-]key)?\.(pem|key)$ | (^|/)\.xcode\.env$ | (^|/)(locales?|i18n|translations)/.+\.json$""",
    re.VERBOSE | re.IGNORECASE,
)
_FIXTURE = re.compile(r"(^|/)(fixtures?|__fixtures__|test[_-]?data|__snapshots__)/")
_CACHE = re.compile(
    r"""(?:^|/)(
        __pycache__ | \.(?:pytest|mypy|ruff)_cache | \.(?:hypothesis|pytype|pyre|ipynb_checkpoints|tox|nox) | htmlcov
        | \.(?:parcel-|sass-|rollup\.|zig-)cache | \.(?:next|nuxt|svelte-kit|turbo|vite|angular|nyc_output)
        | \.(?:gradle|dart_tool|stack-work|ccls-cache) | CMakeFiles
    )/
    | (\.egg-info)/
    | (?:^|/)(\.DS_Store | Thumbs\.db | \.coverage | \.(?:eslint|stylelint)cache | \.phpunit\.result\.cache)$
    | (?:^|/)(\.coverage)\.[^/]+\.\d+\.[^/]+$
    | (?:^|/)\.[^/]+(\.sw[op])$
    | (\.py[co] | \.tsbuildinfo | \.gc(?:da|no) | \.doctree | doctrees/environment\.pickle)$""",
    re.VERBOSE,
)

DEPENDENCY_FOLDERS = frozenset(
    {"node_modules", "bower_components", "jspm_packages", ".pnpm-store", ".npm", ".venv", ".eggs", "site-packages"}
    | {"__pypackages__", ".terraform", ".pixi", "elm-stuff"}
)
"""Folders that only a package manager fills."""
VENDOR_FOLDERS = frozenset(
    {"vendor", "vendored", "_vendor", "third_party", "deps", "Pods", "venv", ".yarn", ".bundle", ".m2"}
)
"""Folders that a package manager fills, but in which a person may also write a few files."""
BUILD_FOLDERS = frozenset(
    {"build", "_build", ".build", "dist", "out", ".output", "target", "obj", "coverage", "_site", "zig-out"}
    | {"dist-newstyle", "DerivedData", "cmake-build-debug", "cmake-build-release", "storybook-static", "test-results"}
    | {"playwright-report", "cache"}
)
OBJECT_ENDINGS = frozenset({".o", ".lo", ".class", ".beam", ".elc", ".hi", ".rlib", ".gch", ".pch"})
"""The endings of a compiler's intermediate files."""
BUILT_ENDINGS = OBJECT_ENDINGS | {".a", ".so", ".dylib", ".dll", ".exe", ".pyd", ".obj", ".jar", ".whl", ".map", ".d"}


def folders_of(path: str) -> Iterator[str]:
    """Yield the folders that the path is in, outermost first."""
    end = 0
    while (end := path.find("/", end + 1)) > 0:
        yield path[:end]


def matches(path: str, pattern: str) -> bool:
    """Return whether the path is the file, or in the folder, that a path or glob of ``worksworn.toml`` names."""
    place = normpath(pattern)
    glob = place.replace("**/", "*")
    return f"{path}/".startswith(f"{place}/") or fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*")


def last_match(path: str, patterns: Sequence[str]) -> bool | None:
    """Return True if the last matching pattern is plain, False if it starts with ``!``, and None without one."""
    return next((each[:1] != "!" for each in reversed(patterns) if matches(path, each.removeprefix("!"))), None)


def is_fixture(path: str) -> bool:
    """Return whether the file is a test's input, which may have any content on purpose."""
    return bool(_FIXTURE.search(path))


def cache_name(path: str) -> str | None:
    """Return the folder name, file name or ending that makes this path a cache, or None if it is not one."""
    found = _CACHE.search(path)
    return found[found.lastindex or 0] if found else None


def is_cache(path: str) -> bool:
    """Return whether a tool made this file for its own use, and would make it again."""
    return cache_name(path) is not None


def is_generated(path: str) -> bool:
    """Return whether the file is a cache, or part of an installed package."""
    return is_cache(path) or not DEPENDENCY_FOLDERS.isdisjoint(path.split("/"))


def looks_built(path: str) -> bool:
    """Return whether the file has the ending of a compiler's output, or is in a folder that usually holds it."""
    return splitext(path)[1] in BUILT_ENDINGS or not BUILD_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_credential_name(path: str) -> bool:
    """Return whether files of this name usually hold a credential. A template or a public key does not."""
    return bool(_CREDENTIAL.search(path)) and not _HARMLESS.search(path)
