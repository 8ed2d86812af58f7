"""Sends a file that an agent made, so that nothing in it can run as a page of the board.

Each defence is enough alone: the file is an attachment, and its policy puts it in a sandbox that runs no script.
"""

import re
from pathlib import Path, PurePosixPath

from starlette.responses import FileResponse

from worksworn.projections.sanitize import exact_line

SVG, OTHER = "image/svg+xml", "application/octet-stream"

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/x-icon": rb"\0\0\x01\0[^\0]\0",
}
MEDIA_TYPES = *_SIGNATURES, SVG, OTHER

# An SVG may style itself and embed its own images and fonts, but it can load nothing.
_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; frame-ancestors 'none'"
)
_START_BYTES = 64 * 1024


class Download(FileResponse):
    """The bytes of ``copy``, streamed, to be saved under the last part of ``path``."""

    def __init__(self, copy: Path, path: str) -> None:
        headers = {"Content-Security-Policy": _POLICY}
        super().__init__(copy, headers=headers, media_type=media_type(copy, path), filename=_file_name(path))


def media_type(copy: Path, path: str) -> str:
    """Return the type of an image that browsers can show, judged by its content. Anything else is ``OTHER``."""
    with copy.open("rb") as file:
        start = file.read(_START_BYTES)
    if path.lower().endswith(".svg") and b"<svg" in start:
        return SVG
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), OTHER)


def _file_name(path: str) -> str:
    """A hidden character could make a program's name look like an image's, and a backslash separates folders."""
    name = PurePosixPath(path).name
    return exact_line(name, len(name)).replace("\\", "_") or "artifact"
