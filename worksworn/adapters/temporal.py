"""Distributes work items to machines through Temporal.

Temporal stores only the items' names, so wiping its database loses nothing. Each item is one workflow with one
activity. The activity claims the item in the log as any runner does, and sends heartbeats while it runs. If its machine
dies, Temporal reassigns it to another.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from datetime import timedelta
from functools import cached_property

from temporalio import activity, workflow
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError
from temporalio.worker import (
    CustomSlotSupplier,
    FixedSizeSlotSupplier,
    SlotPermit,
    SlotReleaseContext,
    UnsandboxedWorkflowRunner,
    Worker,
    WorkerTuner,
)

from worksworn.domain.errors import Fault

RPC_TIMEOUT = timedelta(seconds=5)
ITEM_TIMEOUT = timedelta(days=30)
ACTIVITY = "worksworn.perform"
CAPACITY_POLL_S = 0.03

FreeCapacity = Callable[[], int]
"""Returns how many more items this machine can take."""


@workflow.defn(name="worksworn.item", sandboxed=False)
class _Item:
    @workflow.run
    async def run(self, item: str, heartbeat_s: float) -> None:
        await workflow.execute_activity(
            ACTIVITY,
            item,
            start_to_close_timeout=ITEM_TIMEOUT,
            heartbeat_timeout=timedelta(seconds=heartbeat_s),
            # Retries are only for a machine that dies. Failures of the work itself are handled through the log.
            retry_policy=RetryPolicy(timedelta(seconds=0.2), maximum_interval=timedelta(seconds=2), maximum_attempts=5),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )


class _SlotSupplier(CustomSlotSupplier):
    """Limits the polls of a queue to this machine's free capacity, which its other queues share.

    A poll holds a permit from before it starts until its item is done. Temporal releases permits from another thread.
    """

    def __init__(self, free_capacity: FreeCapacity) -> None:
        self._free_capacity = free_capacity
        self._permits: set[SlotPermit] = set()
        self.busy = 0

    async def reserve_slot(self, ctx: object) -> SlotPermit:
        while len(self._permits) - self.busy >= self._free_capacity():  # noqa: ASYNC110
            await asyncio.sleep(CAPACITY_POLL_S)
        self._permits.add(permit := SlotPermit())
        return permit

    def try_reserve_slot(self, ctx: object) -> None:
        """Reserve nothing. Only eager activities call this, and they are disabled."""

    def mark_slot_used(self, ctx: object) -> None:
        """Do nothing. The activity increments ``busy`` a moment later, when the free capacity also drops."""

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        self._permits.discard(ctx.permit)


class TemporalExecutor:
    """Submits work items to Temporal task queues, and serves them. Its methods fault with ``executor_unreachable``."""

    def __init__(self, address: str, namespace: str, heartbeat_s: float) -> None:
        self._address = address
        self._namespace = namespace
        self._heartbeat_s = heartbeat_s
        self._client: Client | None = None

    @cached_property
    def _runtime(self) -> Runtime:
        # Temporal's logging would print every retry. Worksworn reports an outage once instead.
        return Runtime(telemetry=TelemetryConfig(logging=None))

    async def submit(self, queue: str, key: str, item: str) -> None:
        """Start a workflow for the item. The call is idempotent while a workflow with the same key is running."""
        try:
            await (await self._connected()).start_workflow(
                _Item.run,
                args=(item, self._heartbeat_s),
                id=f"{queue}/{key}",
                task_queue=queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                execution_timeout=ITEM_TIMEOUT,
                # A workflow task takes about a millisecond, so a timeout means that its machine died.
                task_timeout=timedelta(seconds=2),
                rpc_timeout=RPC_TIMEOUT,
            )
        except RPCError as error:
            raise self._unreachable(error) from error

    async def probe(self) -> None:
        """Check that the server is reachable and has the namespace."""
        await self._connect()

    async def serve(self, queues: Mapping[str, FreeCapacity], perform: Callable[[str], Awaitable[None]]) -> None:
        """Take items from each queue while there is free capacity, until cancelled."""
        # Use a new client: each allows one Temporal worker per queue, and one that failed to start still counts.
        client = await self._connect()
        workers = [self._worker(client, queue, free_capacity, perform) for queue, free_capacity in queues.items()]
        runs = [asyncio.ensure_future(worker.run()) for worker in workers]
        try:
            done, _ = await asyncio.wait(runs, return_when=asyncio.FIRST_COMPLETED)
            raise self._unreachable(done.pop().exception())
        finally:
            for run in runs:
                run.cancel()
            await asyncio.wait(runs, timeout=RPC_TIMEOUT.total_seconds())

    def _worker(
        self, client: Client, queue: str, free_capacity: FreeCapacity, perform: Callable[[str], Awaitable[None]]
    ) -> Worker:
        slots = _SlotSupplier(free_capacity)

        @activity.defn(name=ACTIVITY)
        async def perform_item(item: str) -> None:
            slots.busy += 1
            try:
                await self._heartbeat_until_done(asyncio.ensure_future(perform(item)))
            finally:
                slots.busy -= 1

        fixed_slots = FixedSizeSlotSupplier(16)
        return Worker(
            client,
            task_queue=queue,
            workflows=[_Item],
            activities=[perform_item],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=0,
            tuner=WorkerTuner.create_composite(
                workflow_supplier=fixed_slots,
                activity_supplier=slots,
                local_activity_supplier=fixed_slots,
                nexus_supplier=fixed_slots,
            ),
            disable_eager_activity_execution=True,
            # By default, heartbeats are throttled to 80% of their timeout. That delays cancellations, which arrive in
            # the response to a heartbeat.
            max_heartbeat_throttle_interval=timedelta(seconds=self._heartbeat_s / 3),
        )

    async def _heartbeat_until_done(self, work: "asyncio.Future[None]") -> None:
        """Send heartbeats until the work is done. Cancel the work only if a cancellation was explicitly requested."""
        try:
            while not work.done():
                activity.heartbeat()
                await asyncio.wait([work], timeout=self._heartbeat_s / 3)
        except asyncio.CancelledError:
            # Temporal also cancels an activity after its own outage or loss of data. The work then continues, and the
            # log decides its outcome. Re-raising would only make Temporal print a traceback.
            details = activity.cancellation_details()
            if not (details and details.cancel_requested):
                return
            work.cancel()
            raise
        work.result()

    async def _connected(self) -> Client:
        self._client = self._client or await self._connect()
        return self._client

    async def _connect(self) -> Client:
        try:
            async with asyncio.timeout(RPC_TIMEOUT.total_seconds()):
                client = await Client.connect(self._address, namespace=self._namespace, runtime=self._runtime)
                await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=self._namespace))
        except TimeoutError:
            raise self._unreachable(f"no answer in {RPC_TIMEOUT.total_seconds():g} s") from None
        except (RuntimeError, ValueError, RPCError) as error:
            raise self._unreachable(error) from error
        return client

    def _unreachable(self, cause: object) -> Fault:
        # A connection error is a dump of nested Rust structures. Its last quoted string is the operating system's
        # reason.
        reason = [str(cause), *re.findall(r'"([^"]+)"', str(cause))][-1][:200].rstrip(".")
        return Fault("executor_unreachable", f"Temporal at {self._address} cannot be reached ({reason}).")
