"""Prints a diff, or its changed files with their numbers of inserted and deleted lines."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from worksworn.domain.value_objects.git_facts import Change, DiffStat
from worksworn.domain.value_objects.patch_text import sections, split_cut
from worksworn.interfaces.cli.render.console import echo, pluralize, styled
from worksworn.projections.changes import Changes
from worksworn.projections.diff_lines import SIGNS, Line, parse
from worksworn.projections.sanitize import escaped, exact_line

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


def show_changes(changes: Changes) -> None:
    for line in file_lines(changes.files):
        echo(line)
    echo(stat_text(changes.stat))


def file_lines(files: Sequence[Change]) -> Iterator[Text]:
    """Yield a line for each file. The numbers come first, so that a long path cannot push them out of line."""
    width = max((len(f"+{n}") for file in files for n in (file.insertions, file.deletions)), default=0)
    for file in files:
        path = f"{file.old_path} → {file.path}" if file.old_path else file.path
        yield Text.assemble(
            styled(f"+{file.insertions}".rjust(width), "green" if file.insertions else "dim"),
            " ",
            styled(f"-{file.deletions}".rjust(width), "red" if file.deletions else "dim"),
            f"  {exact_line(path, len(path))}",
            styled("" if file.kind == "modified" else f"  {file.kind}", "dim"),
        )


def patch_lines(patch: str) -> Iterator[Text]:
    """Yield the patch for a terminal, with a mark for each difference that would not be seen."""
    for section in sections(patch):
        if split_cut(section)[1] is not None:
            yield styled("# The next file's diff is cut short. Its last line says how to read the rest.", "yellow")
        yield from map(_marked, parse(section))


def _marked(line: Line) -> Text:
    sign, done = SIGNS.get(line.kind, ""), 0
    shown = styled(sign, _DIFF_COLOURS.get(sign or line.text[:1], ""))
    for start, end in line.marks():
        shown.append(line.text[done:start]).append(escaped(line.text[start:end]).replace(" ", "·"), "reverse")
        done = end
    shown.append(line.text[done:])
    return shown.append(" ").append(str(line.ending), "reverse") if line.shows_ending else shown


def stat_text(stat: DiffStat) -> str:
    return f"{pluralize(stat.files, 'file')}, +{stat.insertions} -{stat.deletions}"
