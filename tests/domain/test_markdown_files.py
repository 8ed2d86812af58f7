"""Decoding the Markdown files that agent programs read, and parsing their front matter."""

import pytest

from worksworn.domain.markdown_files import as_text, body, is_set, shown, shown_list, value_of


def with_front_matter(lines):
    return f"---\n{lines}\n---\nThe body\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_is_removed_and_line_endings_are_normalised(encoding):
    assert as_text("\ufeffcafé\r\ntwo\rthree\n".encode(encoding)) == "café\ntwo\nthree\n"


def test_bytes_that_are_not_utf8_are_replaced():
    assert as_text("café".encode()) == "café"
    assert as_text(b"caf\xe9") == "caf\ufffd"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("key: plain words", "plain words"),
        ("other: 1\nkey: value\nlast: 2", "value"),
        ("key: **/*.py", "**/*.py"),
        ("key: value # a comment", "value"),
        ("key: C#", "C#"),
        ('key: "not # a comment"', '"not # a comment"'),
        ("key: it's plain # it's a comment", "it's plain"),
        ("key: first\n  second", "first second"),
        ("key: >-\n  folded\n\n  text # kept\nlast: 2", "folded text # kept"),
        ("key:\n  - a.py\n# a comment\n  - b.py", "a.py b.py"),
        ("key:\n- a.py\n- b.py", "a.py b.py"),
        ("key: [\n  a.py,\n]", "[ a.py, ]"),
        ("key:", ""),
        ("# key: commented out", ""),
        ("outer:\n  key: nested", ""),
        ("keyword: other", ""),
    ],
)
def test_a_top_level_value_is_returned_as_one_line_without_comments(lines, expected):
    assert value_of("key", with_front_matter(lines)) == expected


@pytest.mark.parametrize("text", ["key: value\n", "Intro\n---\nkey: value\n---\n", "---\nkey: value\n"])
def test_only_a_closed_block_at_the_start_is_front_matter(text):
    assert (value_of("key", text), body(text)) == ("", text)


def test_the_body_is_everything_after_the_first_block():
    text = with_front_matter("name: a") + "---\nkey: value\n---\n"
    assert (value_of("key", text), body(text)) == ("", "\nThe body\n---\nkey: value\n---\n")


def test_a_key_is_set_by_any_spelling_of_true():
    for value in "true", "True", "yes", "ON", "1", '"true"', "true # why":
        assert is_set("key", with_front_matter(f"key: {value}"))
    for value in "false", "no", "0", "", "true enough":
        assert not is_set("key", with_front_matter(f"key: {value}"))


def test_a_path_is_escaped_only_if_it_is_not_printable():
    assert shown("docs/café.md") == "docs/café.md"
    assert shown("a\nb\udc80.md") == r"'a\nb\udc80.md'"


def test_a_list_of_names_is_distinct_printable_and_bounded():
    assert shown_list(["a", "b\n", "a", "c" * 501]) == "a, 'b\\n', " + "c" * 500
    names = [str(number) for number in range(1041)]
    assert shown_list(names[:40]) == ", ".join(names[:40])
    assert shown_list(names[:41]) == ", ".join(names[:40]) + " and 1 more"
    assert shown_list(names).endswith(", 39 and 1,001 more")
