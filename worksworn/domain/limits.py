"""Fixed limits on what users and agents send, and the messages for input that exceeds them.

A limit on text counts characters, unless its name ends in ``_BYTES``.
"""

from collections.abc import Iterator, Sized

TITLE = 120
DESCRIPTION = 32_000
COMMENT = 8_000
SUMMARY = 16_000
MESSAGE = 8_000
SUBJECTS = 20
NOTE = 500
ITEM = 2_000
OUTPUT_BYTES = 8 * 1024
ACCEPTANCE_ITEMS = 50
VERIFICATIONS = 50
SUBTASKS = 50
ARTIFACTS = 20
PARENTS = 10
CHECKS = 50
TESTS_NAMED = 50
TESTS_CITED = 20
ROUNDS = 99
HANDOFF = 1_200
TOOL_CALL_BYTES = 1024 * 1024
COMMAND = 256 * 1024

GAP = "\n[... cut ...]\n"
"""What an excerpt has in place of the text that it leaves out."""


def text_problems(name: str, text: str, limit: int, *, required: bool = True) -> Iterator[str]:
    """Yield a sentence for each problem with ``text``. ``name`` starts the sentence, as in "The title"."""
    if required and not text.strip():
        yield f"{name} is empty."
    if len(text) > limit:
        yield f"{name} is too long: it has {len(text):,} characters, and the limit is {limit:,}."


def field_problems(owner: str, field: str, text: str, limit: int, *, required: bool = True) -> Iterator[str]:
    """Yield a sentence for each problem with a text field of a list entry. ``owner`` names it, as in "subtask 1"."""
    if required and not text.strip():
        yield f"{owner.capitalize()} has no {field}."
    yield from text_problems(f"The {field} of {owner}", text, limit, required=False)


def count_problems(name: str, items: Sized, limit: int, *, least: int = 0) -> Iterator[str]:
    """Yield a sentence if a list is too short or too long. ``name`` starts it, as in "The list of checks"."""
    if len(items) < least:
        yield f"{name} needs at least {least} {'entry' if least == 1 else 'entries'}."
    if len(items) > limit:
        yield f"{name} is too long: it has {len(items)} entries, and the limit is {limit}."


def duration(seconds: float) -> str:
    """Format a length of time for a message: "45 s", "20 min" or "23 h 59 min"."""
    if round(seconds) < 120:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{amount} {unit}" for amount, unit in ((hours, "h"), (minutes, "min")) if amount)


def truncated(text: str, limit: int) -> str:
    """Return ``text`` or, if it has more than ``limit`` characters, its start and an ellipsis."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def excerpt(output: str, limit: int = OUTPUT_BYTES) -> str:
    """Shorten ``output`` to ``limit`` bytes. Keep its start, and its end, where tools print their result."""
    raw = output.encode(errors="replace")
    if len(raw) <= limit:
        return output
    gap = GAP.encode()
    head = limit // 4
    return (raw[:head] + gap + raw[-(limit - head - len(gap)) :]).decode(errors="ignore")
