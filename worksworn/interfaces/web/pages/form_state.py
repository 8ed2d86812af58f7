"""Keeps browsers from restoring the board's forms.

After Back, and in Firefox after a reload, a browser puts ticks and text back by their position in the page. The page
lists other tasks by then, so a tick would move to one that the user never chose. The board's scripts keep drafts and
selections by id instead.
"""

import re

from jinja2.ext import Extension


class NoRestoredForms(Extension):
    """Gives every form ``autocomplete="off"`` as its template is loaded, so that no template can forget to."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"<form\b(?![^>]*\bautocomplete=)", '<form autocomplete="off"', source)
