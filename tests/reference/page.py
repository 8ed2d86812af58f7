"""A Markdown page under construction, and the conversion of docstrings to Markdown."""

import inspect
import re
import textwrap

NOTICE = "<!-- Generated from the source by `make reference`. Do not edit. -->"


def anchor(heading):
    """Return the anchor that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def code(text):
    return f"`{text}`"


def sentence_list(items, conjunction="and"):
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


class Page:
    def __init__(self, name, title, targets=None):
        self.name = name
        self.gaps = []
        """What the page lists without a description."""
        self._targets = targets or {}
        self._blocks = [NOTICE, f"# {title}"]

    @property
    def text(self):
        return "\n\n".join(self._blocks) + "\n"

    def add(self, *blocks):
        self._blocks += [textwrap.dedent(block).strip() for block in blocks if block]

    def heading(self, level, title):
        self.add(f"{'#' * level} {title}")

    def code_block(self, language, text):
        self._blocks.append(f"```{language}\n{text}\n```")

    def table(self, header, rows):
        """Add a table without its empty columns, unless it has no rows."""
        rows = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
        columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
        if columns:
            header, *rows = (f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
            self.add("\n".join((header, "|---" * len(columns) + "|", *rows)))

    def contents(self, sections):
        """Add a table of contents, from each section's title to the headings in it."""
        links = {title: [f"[{code(name)}](#{anchor(name)})" for name in names] for title, names in sections.items()}
        self.table(("Section", "Contents"), [(f"[{t}](#{anchor(t)})", ", ".join(links[t])) for t in sections])

    def link(self, name, label=None):
        """Return the label as code, linked to the heading ``name`` if the reference has one."""
        if name not in self._targets:
            return code(label or name)
        page = "" if self._targets[name] == self.name else self._targets[name]
        return f"[{code(label or name)}]({page}#{anchor(name)})"

    def is_documented(self, name):
        return name in self._targets

    def prose(self, docstring, *, required_for=None):
        """Return a docstring as Markdown. If it is missing, ``required_for`` names the gap to record."""
        if not (docstring or "").strip():
            self.gaps += [required_for] if required_for else []
            return ""
        return "\n\n".join(map(self._paragraph, inspect.cleandoc(docstring).split("\n\n")))

    def _paragraph(self, text):
        # In click's help texts, "\b" marks a paragraph whose lines must be kept.
        if text.startswith(("    ", ">>>", "\b\n")):
            text = text.removeprefix("\b\n")
            return f"```text\n{textwrap.dedent(text)}\n```"
        # Lines are joined, except before an item of a list. A final "::" is how reStructuredText introduces code.
        unwrapped = re.sub("::$", ":", re.sub(r"\s*\n\s*(?!\s|- )", " ", text))
        return re.sub(r"(`+)(.+?)\1|(?<!\w)\*\w[\w ]*\w\*|[<*]|--(?=[a-z])[a-z-]+", self._inline, unwrapped)

    def _inline(self, match):
        """Convert quoted code, emphasis, an option, or a character that Markdown would misread."""
        text, quoted = match[0], match[2]
        if quoted is None:
            return code(text) if text.startswith("--") else f"\\{text}" if len(text) == 1 else text
        # A plain lowercase word, such as `tasks`, is more often an argument than the function of that name.
        return code(quoted) if quoted.isalpha() and quoted.islower() else self.link(quoted)
