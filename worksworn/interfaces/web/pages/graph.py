"""Lays out a layered graph from left to right. An edge that skips a layer is routed between that layer's nodes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from attrs import frozen

from worksworn.interfaces.web.pages.filters import tone

WIDTH, NARROW_WIDTH, HEIGHT = 176, 144, 72
GAP_X, GAP_Y, MARGIN = 40, 24, 16


@frozen
class Node:
    """A node to draw. ``after`` has the ids of the nodes whose edges lead to it."""

    id: str
    title: str
    state: str
    note: str
    href: str
    after: tuple[str, ...]
    selected: bool = False
    narrow: bool = False
    mark: str = ""
    """A warning to show on its edge, whatever its state."""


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
    style: str


@frozen
class Drawing:
    width: int
    height: int
    boxes: tuple[Box, ...]
    edges: tuple[Edge, ...]


def draw(layers: Sequence[Sequence[Node]]) -> Drawing:
    """Return the position of each node and the SVG path of each edge, in pixels."""
    tallest = max(map(len, layers))
    placed: dict[str, Box] = {}
    columns: list[list[Box]] = []
    x = MARGIN
    for layer in layers:
        width = NARROW_WIDTH if all(node.narrow for node in layer) else WIDTH
        top = MARGIN + (tallest - len(layer)) * (HEIGHT + GAP_Y) // 2
        # Order the nodes by the mean height of their predecessors, so that fewer edges cross.
        ordered = sorted(layer, key=lambda node: fmean([placed[a].y for a in node.after if a in placed] or [0]))
        columns.append([Box(node, x, top + row * (HEIGHT + GAP_Y), width) for row, node in enumerate(ordered)])
        placed |= {box.node.id: box for box in columns[-1]}
        x += width + GAP_X
    edges = (
        Edge(_path(list(_waypoints(placed[source], box, columns))), _style(placed[source].node, box.node))
        for box in placed.values()
        for source in box.node.after
        if source in placed
    )
    height = tallest * (HEIGHT + GAP_Y) - GAP_Y + 2 * MARGIN
    return Drawing(x - GAP_X + MARGIN, height, tuple(placed.values()), tuple(edges))


def _style(source: Node, target: Node) -> str:
    return "handoff" if source.state == "parent" else "busy" if tone(target.state) == "busy" else "idle"


def _waypoints(source: Box, target: Box, columns: Sequence[Sequence[Box]]) -> Iterator[tuple[int, int]]:
    """Yield the points that an edge passes through, using the nearest gap wherever a column is in its way."""
    y = source.middle
    yield source.x + source.width, y
    for column in (column for column in columns if source.x < column[0].x < target.x):
        gaps = [box.y - GAP_Y // 2 for box in column] + [column[-1].y + HEIGHT + GAP_Y // 2]
        if gaps[0] < y < gaps[-1]:
            y = min((abs(gap - y), gap) for gap in gaps)[1]
        yield from ((column[0].x, y), (column[0].x + column[0].width, y))
    yield target.x, target.middle


def _path(points: Sequence[tuple[int, int]]) -> str:
    curves = (
        f"C{(x + to_x) // 2} {y} {(x + to_x) // 2} {to_y} {to_x} {to_y}" for (x, y), (to_x, to_y) in pairwise(points)
    )
    return f"M{points[0][0]} {points[0][1]}{''.join(curves)}"
