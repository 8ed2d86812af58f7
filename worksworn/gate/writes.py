"""Finds the paths that a call would change, as far as its arguments show them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from worksworn.gate import option_specs
from worksworn.gate.calls import Call
from worksworn.gate.paths import UNKNOWN_OUTSIDE_PATH
from worksworn.gate.patterns import CallPattern, PatternTable

PathFinder = Callable[[Call], Iterable[str]]

DOES_NOT_FOLLOW_LINKS = frozenset(("rm", "unlink", "mv", "ln", "remove-item"))
"""Programs that change a symbolic link itself, not its target."""

_REMOTE = re.compile(r"[^/:]{2,}:")
_OUTPUT_OPTIONS = (
    *("--output", "--output-file", "--output-dir", "--outfile", "--out-file", "--outdir", "--out-dir", "--outDir"),
    *("--out", "--log-file", "--logfile", "--junitxml", "--junit-xml", "--target-dir", "--result-file", "--dest"),
)
_GIT_CHANGES = "add|am|apply|checkout|cherry-pick|clean|commit|merge|mv|pull|rebase|reset|restore|revert|rm|switch"


def _operands(start: int, stop: int | None = None) -> PathFinder:
    return lambda call: call.operands[start:stop]


def _options(*names: str, otherwise: PathFinder = lambda _: ()) -> PathFinder:
    return lambda call: call.values(*names) or otherwise(call)


def _current_folder(_: Call) -> Sequence[str]:
    return (".",)


def _or_current_folder(paths: PathFinder) -> PathFinder:
    return lambda call: paths(call) or (".",)


def _last_operand(call: Call) -> Sequence[str]:
    return call.operands[1:][-1:] or (".",)


def _copy_destination(call: Call) -> Sequence[str]:
    return [UNKNOWN_OUTSIDE_PATH if _REMOTE.match(path) else path for path in call.operands[1:][-1:]]


def _edited_in_place(call: Call) -> Sequence[str]:
    files = [operand for operand in call.operands if operand]
    return files if call.has("-e", "-E", "--expression", "-f", "--file") else files[1:]


def _tar(call: Call) -> Sequence[str]:
    # The first argument may be a cluster of options without a dash, as in `tar xzf`.
    call = Call(["tar", f"-{call.words[0]}", *call.words[1:]]) if call.operand_indexes[:1] == [0] else call
    if call.has("-x", "--extract", "--get"):
        return () if call.has("-O", "--to-stdout") else call.values("-C", "--directory") or (".",)
    return call.values("-f", "--file") if call.has("-c", "-r", "-u", "--create", "--append", "--update") else ()


def _download(call: Call) -> Iterable[str]:
    """Return the paths at which curl or wget saves files. The default file name comes from the URL."""
    if call.program == "curl":
        named, folders = call.values("-o", "--output"), call.values("--output-dir")
        unnamed = call.has("-O", "--remote-name")
    else:
        named, folders = call.values("-O", "--output-document"), call.values("-P", "--directory-prefix")
        unnamed = not named and not call.has("--spider")
    names = [url.partition("?")[0].rpartition("/")[2] or "index.html" for url in call.operands if unnamed]
    return (f"{folders[0]}/{name}" if folders else name for name in (*named, *names) if name != "-")


def cmdlet_paths(call: Call) -> Sequence[str]:
    """Return the paths that a cmdlet receives as a named parameter, by position or through the pipeline."""
    return call.values("-path", "-literalpath", "-filepath") or call.operands[:1] or [call.stdin] * bool(call.stdin)


def _destination(call: Call) -> Sequence[str]:
    named = call.values("-destination", "-destinationpath")
    return named or call.operands[0 if call.has("-path", "-literalpath") or call.stdin else 1 :][:1] or (".",)


_ROWS: dict[CallPattern, PathFinder] = {
    "rm|rmdir|unlink|shred|touch|mkdir|mkfifo|mknod|tee|sponge|truncate|fallocate|mv|trash|rimraf": _operands(0),
    "dos2unix|unix2dos|virtualenv|venv|vi|vim|nvim|nano|ed|ex|rd|del|erase|md|move|ren": _operands(0),
    "gzip|gunzip|bzip2|bunzip2|xz|unxz|zstd !-c|--stdout|-l|--list|-t|--test|-o": _operands(0),
    "chmod|chown|chgrp|chattr|rename": lambda call: call.operands[1:] or call.operands,
    "cp|ln|install": _options("-t", "--target-directory", otherwise=_last_operand),
    "mv": _options("-t", "--target-directory"),
    "install -d|--directory": _operands(0),
    "rsync !-n|--list-only": _copy_destination,
    "scp": _copy_destination,
    "rclone copy|copyto|move|sync !-n": _copy_destination,
    "docker|kubectl cp": lambda call: [path for path in call.operands[2:3] if not _REMOTE.match(path)],
    "copy|xcopy|robocopy|ditto !/l": _operands(1, 2),
    "sed|perl|ruby -i|--in-place": _edited_in_place,
    "awk -i=inplace": _edited_in_place,
    "awk *": lambda call: re.findall(r'> ?"([/~][^"]*+)"(?! ?[)&|{])', call.operands[0]),
    "yq -i|--inplace": _operands(-1),
    "prettier|gofmt|goimports|shfmt -w|--write": _operands(0),
    "black|isort|rustfmt !--check|--diff|--check-only": _operands(0),
    "dd": lambda call: [operand[3:] for operand in call.operands if operand.startswith("of=")],
    "tar": _tar,
    "unzip !-l|-t|-p|-v|-Z": _options("-d", otherwise=_current_folder),
    "zip|mklink": _operands(0, 1),
    "7z x|e": _options("-o", otherwise=_current_folder),
    "7z a|u|d": _operands(1, 2),
    "patch": _options("-o", "--output", "-d", "--directory", otherwise=_or_current_folder(_operands(0, 1))),
    "split": _operands(1, 2),
    "curl|wget": _download,
    "curl": _options("-c", "--cookie-jar", "-D", "--dump-header"),
    "sort|gcc|g++|cc|c++|clang|clang++|rustc|go|pandoc|gpg|dotnet|zstd|psql|nvcc|swiftc|dot": _options("-o"),
    "pg_dump|pg_dumpall": _options("-f", "--file"),
    "ssh-keygen !-l|-y|-F|-e|-Y": _options("-f", otherwise=lambda _: (UNKNOWN_OUTSIDE_PATH,)),
    "ssh-copy-id|setx": lambda _: (UNKNOWN_OUTSIDE_PATH,),
    "openssl": _options("-out", "-keyout"),
    "ffmpeg|convert|magick": _last_operand,
    "cmake": _options("-B"),
    "pip|uv ~install": _options("-t", "--target", "--prefix", "--root"),
    "uv venv|init": _or_current_folder(_operands(1, 2)),
    "cargo new|init": _or_current_folder(_operands(1, 2)),
    "cargo install": _options("--root"),
    "npm|pnpm|yarn|bun install|i|ci|add|remove|uninstall|update|init": _options("--prefix", otherwise=_current_folder),
    "make install": lambda call: re.findall(r"(?m)^(?:DESTDIR|PREFIX|prefix)=(.+)", "\n".join(call.operands))[:1],
    f"git {_GIT_CHANGES} !--check|--stat": _current_folder,
    "git stash !~list|show": _current_folder,
    "git init": _or_current_folder(_operands(1, 2)),
    "git clone": _or_current_folder(_operands(2, 3)),
    "gh repo clone": _or_current_folder(_operands(3, 4)),
    "git worktree add|move": _operands(2, 3),
    "git archive|format-patch": _options("-o", "--output-directory"),
    "git bundle create": _operands(2, 3),
    "remove-item|set-content|add-content|clear-content|out-file|rename-item|move-item|set-item": cmdlet_paths,
    "clear-item|export-csv|export-clixml|start-transcript": cmdlet_paths,
    "set-itemproperty|new-itemproperty|remove-itemproperty": cmdlet_paths,
    "tee-object !-variable": cmdlet_paths,
    "new-item": lambda call: cmdlet_paths(call) or call.values("-name"),
    "remove-item": _operands(1),
    "copy-item|move-item|expand-archive|compress-archive|start-bitstransfer": _destination,
    "invoke-webrequest|invoke-restmethod": _options("-outfile"),
    "start-process": _options("-redirectstandardoutput", "-redirectstandarderror"),
    "io.file::writealltext|io.file::writealllines|io.file::writeallbytes|io.file::appendalltext": _operands(0, 1),
    "io.file::appendalllines|io.file::create|io.file::delete|io.file::move|.save": _operands(0, 1),
    "io.directory::createdirectory|io.directory::delete|io.directory::move": _operands(0, 1),
    "io.file::copy|io.file::move|io.directory::move|.downloadfile": _operands(1, 2),
}
_TABLE = PatternTable(_ROWS.items())


def written_paths(call: Call) -> Iterator[str]:
    """Yield each path that this call would create, change or delete, as it appears in the arguments."""
    if call.options and call.program not in ("curl", "echo", "printf", "grep", "rg"):
        yield from call.values(*_OUTPUT_OPTIONS)
    for paths in _TABLE.matching(call):
        for path in paths(call):
            if path != "-":
                yield from path.split(",") if option_specs.is_cmdlet(call.program) else (path,)
