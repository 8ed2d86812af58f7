"""Words that the terminal and the board share, for places that have room for one line."""

import re

_LOG = re.compile(r" \(see .*\)$")
# A sentence that only announces the lines after it.
_ANNOUNCES = re.compile(r"(?:^|(?<=[.!?]) )(?:Its (?:last )?output|[^.!?]{0,80}\b(?:these|this|the following))$")


def opening(message: str, stop: str = ".") -> str:
    """Return a message's first line as whole sentences. ``stop`` replaces a colon that led to the other lines."""
    line = message.partition("\n")[0].rstrip()
    if not line.endswith(":"):
        return line
    line = _LOG.sub("", line[:-1])
    whole = _ANNOUNCES.sub("", line)
    return whole.removesuffix(".") + stop * (whole[-1] not in "!?") if whole else f"{line}…"
