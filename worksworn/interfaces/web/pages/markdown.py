"""Markdown that an agent wrote, as HTML that runs nothing and loads nothing.

Tags stay text, an image is at most a link, and only a link to the web is a link.
"""

from markdown_it import MarkdownIt
from markupsafe import Markup

from worksworn.interfaces.sanitize import plain


class _Cautious(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))


_PARSER = _Cautious("js-default", {"html": False, "maxNesting": 20}).disable(["image", "entity"])


def markdown(text: str) -> Markup:
    tokens = _PARSER.parse(plain(text))
    for token in tokens:
        # A table's alignment would be a style attribute, which the page's policy forbids.
        token.attrs.pop("style", None)
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        for link in (child for child in token.children or () if child.type == "link_open"):
            link.attrs |= {"rel": "noopener noreferrer", "target": "_blank", "title": link.attrs["href"]}
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))
