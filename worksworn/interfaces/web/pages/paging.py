"""Pagination, which keeps the size of a page independent of the length of its list."""

from urllib.parse import urlencode

from attrs import evolve, frozen
from starlette.requests import Request

import worksworn as ww


@frozen
class Page:
    """One page of a list. ``number`` counts from 1. ``query`` has the parameters to keep in links to other pages."""

    number: int
    size: int
    query: dict[str, str]
    total: int = 0

    @classmethod
    def from_request(cls, request: Request, size: int, default: int = 1) -> "Page":
        return cls(integer_param(request, "page") or default, size, dict(request.query_params))

    def with_total(self, total: int) -> "Page":
        """Return this page for a list of ``total`` items, or the last page if the list is too short for this one."""
        known = evolve(self, total=total)
        return evolve(known, number=min(self.number, known.last))

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return min(self.offset + self.size, self.total)

    @property
    def last(self) -> int:
        return max(-(-self.total // self.size), 1)

    def link(self, number: int) -> str:
        return f"?{urlencode({**self.query, 'page': number})}"


def integer_param(request: Request, name: str) -> int:
    """Return a query parameter as a non-negative integer, or 0 if it is absent. Refuses with ``invalid_request``."""
    text = request.query_params.get(name) or "0"
    if not (text.isascii() and text.isdigit() and len(text) <= 12):
        raise ww.Refused("invalid_request", f"The parameter `{name}` must be a whole number, not {text[:40]!r}.")
    return int(text)
