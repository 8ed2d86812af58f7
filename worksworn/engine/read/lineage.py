"""An in-memory index of which tasks follow up on which. It reads the board once, and then only new events."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from threading import Lock

from worksworn.domain.world import World
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.write.ledger import Ledger
from worksworn.engine.write.state_cache import PAGE, pages
from worksworn.ports import EventLog
from worksworn.projections.board import COLUMNS, OFF_BOARD
from worksworn.projections.lineage import Lineage, LineageMarks, LineageNode
from worksworn.projections.rows import Query

FAR_BEHIND = 5 * PAGE
"""When the index is this many log positions behind, rereading the board is quicker than reading the log."""


class LineageIndex:
    def __init__(self, log: EventLog, ledger: Ledger, index: ViewIndex) -> None:
        self._log = log
        self._ledger = ledger
        self._index = index
        self._lock = Lock()
        self._position: int | None = None
        # A task's parents never change, so entries are only ever added.
        self._parents: dict[str, tuple[str, ...]] = {}
        self._follow_ups: defaultdict[str, list[str]] = defaultdict(list)
        self._ranks: dict[str, tuple[int, float, str]] = {}

    def marks(self, task_ids: Iterable[str]) -> dict[str, LineageMarks]:
        with self._lock:
            self._catch_up()
            return {task_id: self._marks(task_id) for task_id in task_ids if task_id in self._ranks}

    def lineage(self, task_id: str | None, limit: int) -> Lineage:
        with self._lock:
            world = self._catch_up()
            if task_id is not None and task_id not in self._ranks:
                return Lineage(1, ((self._node(world, task_id),),))
            members = self._ranks.keys() if task_id is None else self._family(task_id)
            newest = sorted(members, key=lambda member: self._ranks[member][1:], reverse=True)[: max(limit, 0)]
            nodes = [self._node(world, member) for member in sorted(newest, key=self._ranks.__getitem__)]
            return Lineage(len(members), tuple(tuple(layer) for _, layer in groupby(nodes, lambda node: node.depth)))

    def _family(self, task_id: str) -> set[str]:
        found, frontier = {task_id}, [task_id]
        while frontier:
            marks = self._marks(frontier.pop())
            frontier += (new := {*marks.parents, *marks.follow_ups} - found)
            found |= new
        return found

    def _marks(self, task_id: str) -> LineageMarks:
        follow_ups = sorted(self._follow_ups.get(task_id, ()), key=self._ranks.__getitem__)
        return LineageMarks(self._parents.get(task_id, ()), tuple(follow_ups))

    def _node(self, world: World, task_id: str) -> LineageNode:
        task, marks = world.task(task_id), self._marks(task_id)
        return LineageNode(task.id, task.title, task.status, task.options.depth, marks.parents, marks.follow_ups)

    def _catch_up(self) -> World:
        head, found = self._log.head(), set[str]()
        if self._position is None or head - self._position > FAR_BEHIND:
            for bucket in (*COLUMNS, OFF_BOARD):
                found.update(card["id"] for card in self._index.rows(Query("task", bucket)) if card["depth"])
            self._position = head
        world = self._ledger.now()
        # Look at every event, since the search above can miss a card that changed its column meanwhile.
        found.update(r.task_id for page in pages(self._log, self._position, world.position) for r in page if r.task_id)
        for task_id in found - self._parents.keys():
            self._add(world, task_id)
        self._position = world.position
        return world

    def _add(self, world: World, task_id: str) -> None:
        if parents := world.task(task_id).options.parents:
            for task in [world.task(member) for member in (task_id, *parents)]:
                self._ranks[task.id] = task.options.depth, task.created_at, task.id
            for parent in parents:
                self._follow_ups[parent].append(task_id)
            self._parents[task_id] = parents
