"""Writes docs/reference from the source: run ``make reference``.

The descriptions are the package's docstrings and help texts, so edit those, not the pages.
"""

from tests.reference import cli_page, configuration_page, errors_page, events_page, python_pages
from tests.support import ROOT

FOLDER = ROOT / "docs/reference"


def all_pages():
    return [*python_pages.pages(), cli_page.page(), configuration_page.page(), events_page.page(), errors_page.page()]


def gaps(pages):
    """Return everything public that has no description, in sorted order."""
    return sorted({gap for page in pages for gap in page.gaps})


if __name__ == "__main__":
    pages = all_pages()
    FOLDER.mkdir(exist_ok=True)
    for page in pages:
        (FOLDER / page.name).write_text(page.text, "utf-8")
    for gap in gaps(pages):
        print(f"No description: {gap}")
