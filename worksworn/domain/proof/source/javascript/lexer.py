"""Pygments' JavaScript lexer, adapted to TypeScript and JSX and made to run in linear time.

Pygments' own TypeScript and JSX lexers join names with their types, and take a comparison for a tag.
"""

from typing import Any, ClassVar

from pygments.lexer import include, inherit
from pygments.lexers.javascript import JavascriptLexer
from pygments.token import Token

_BEFORE_A_REGEX = r"(?:return|typeof|case|in|of|else|yield|await|void|throw)\b"


class Lexer(JavascriptLexer):
    """Each rule here consumes what it scans, where the inherited one would fail and scan the same text again."""

    tokens: ClassVar[dict[str, list[Any]]] = {
        "commentsandwhitespace": [
            (r"\s+", Token.Text),
            (r"//[^\n]*", Token.Comment),
            (r"/\*.*?(?:\*/|\Z)", Token.Comment),
        ],
        "slashstartsregex": [
            include("commentsandwhitespace"),
            (r"/(?:\\[^\n]|[^[/\\\n]|\[(?:\\[^\n]|[^\]\\\n])*+\]?)*+/?[a-z]*", Token.String.Regex, "#pop"),
            inherit,
        ],
        "root": [
            (r"\A#![^\n]*", Token.Comment.Hashbang),
            include("commentsandwhitespace"),
            (_BEFORE_A_REGEX, Token.Name, "slashstartsregex"),
            # In the text of a JSX element, neither "don't" nor "https://" starts a string or a comment.
            (r"(?!\d)[\w$]+(?:'(?:s|t|d|m|re|ve|ll)\b(?![-/.'])|://)?", Token.Name),
            (r"</(?=[\w.]*>)|/>|\?\.(?!\d)|!(?= /\s)", Token.Punctuation),
            (r"=>", Token.Punctuation, "slashstartsregex"),
            (r""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""", Token.String.Double),
            inherit,
        ],
        "interp-inside": [
            (r"\{", Token.Punctuation, "braces"),
            inherit,
        ],
        "braces": [
            (r"\{", Token.Punctuation, "#push"),
            (r"\}", Token.Punctuation, "#pop"),
            include("root"),
        ],
    }
