"""Lays out a graph whose nodes come in layers, left to right. An edge that skips a layer passes between its nodes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from attrs import frozen

from worksworn.interfaces.web.pages.filters import tone

WIDTH, NARROW, HEIGHT = 176, 128, 72
ACROSS, DOWN, MARGIN = 40, 24, 16


@frozen
class Node:
    id: str
    title: str
    state: str
    note: str
    address: str
    after: tuple[str, ...]
    chosen: bool = False
    narrow: bool = False


@frozen
class Box:
    node: Node
    x: int
    y: int
    width: int
    height: int = HEIGHT

    @property
    def middle(self) -> int:
        return self.y + self.height // 2


@frozen
class Edge:
    path: str
    tone: str


@frozen
class Drawing:
    width: int
    height: int
    boxes: tuple[Box, ...]
    edges: tuple[Edge, ...]


def draw(layers: Sequence[Sequence[Node]]) -> Drawing:
    tallest = max(map(len, layers))
    placed: dict[str, Box] = {}
    columns: list[list[Box]] = []
    x = MARGIN
    for layer in layers:
        width = NARROW if all(node.narrow for node in layer) else WIDTH
        top = MARGIN + (tallest - len(layer)) * (HEIGHT + DOWN) // 2
        # Level with what leads to it, so that fewer edges cross.
        ordered = sorted(layer, key=lambda node: fmean([placed[a].y for a in node.after if a in placed] or [0]))
        columns.append([Box(node, x, top + row * (HEIGHT + DOWN), width) for row, node in enumerate(ordered)])
        placed |= {box.node.id: box for box in columns[-1]}
        x += width + ACROSS
    edges = (
        Edge(_path(list(_stops(placed[source], box, columns))), "busy" if tone(box.node.state) == "busy" else "idle")
        for box in placed.values()
        for source in box.node.after
        if source in placed
    )
    height = tallest * (HEIGHT + DOWN) - DOWN + 2 * MARGIN
    return Drawing(x - ACROSS + MARGIN, height, tuple(placed.values()), tuple(edges))


def _stops(source: Box, target: Box, columns: Sequence[Sequence[Box]]) -> Iterator[tuple[int, int]]:
    y = source.middle
    yield source.x + source.width, y
    for column in (column for column in columns if source.x < column[0].x < target.x):
        gaps = [box.y - DOWN // 2 for box in column] + [column[-1].y + HEIGHT + DOWN // 2]
        if gaps[0] < y < gaps[-1]:
            y = min((abs(gap - y), gap) for gap in gaps)[1]
        yield from ((column[0].x, y), (column[0].x + column[0].width, y))
    yield target.x, target.middle


def _path(stops: Sequence[tuple[int, int]]) -> str:
    curves = (
        f"C{(x + to_x) // 2} {y} {(x + to_x) // 2} {to_y} {to_x} {to_y}" for (x, y), (to_x, to_y) in pairwise(stops)
    )
    return f"M{stops[0][0]} {stops[0][1]}{''.join(curves)}"
