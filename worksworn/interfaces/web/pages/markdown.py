"""Renders Markdown that an agent wrote as HTML that runs no script and loads no resource.

HTML tags are escaped, an image becomes a link, and only http and https URLs become links.
"""

from itertools import pairwise

from markdown_it import MarkdownIt
from markupsafe import Markup

from worksworn.projections.sanitize import plain


def is_web_address(url: str | None) -> bool:
    return url is not None and url.lower().startswith(("http://", "https://"))


class _WebLinksOnly(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_web_address(url)


_PARSER = _WebLinksOnly("js-default", {"html": False, "maxNesting": 20}).disable(["image", "entity"])
# A table that is wider than the page scrolls in a box, which the keyboard must be able to reach.
_PARSER.add_render_rule(
    "table_open", lambda *_: '<div class="table" role="group" aria-label="Table" tabindex="0"><table>'
)
_PARSER.add_render_rule("table_close", lambda *_: "</table></div>")
_SHORT_CELL = 20
"""In characters. A longer cell may wrap."""


def markdown(text: str) -> Markup:
    tokens = _PARSER.parse(plain(text))
    for token, following in pairwise(tokens):
        if token.type in ("th_open", "td_open"):
            # Column alignment is rendered as a style attribute, which the Content-Security-Policy forbids.
            alignment = str(token.attrs.pop("style", "")).partition(":")[2]
            if classes := f"{alignment} {'long' * (len(following.content) > _SHORT_CELL)}".strip():
                token.attrs["class"] = classes
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        for link in (child for child in token.children or () if child.type == "link_open"):
            link.attrs |= {"rel": "noopener noreferrer", "target": "_blank", "title": link.attrs["href"]}
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))
