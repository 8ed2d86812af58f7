"""The webhook. It sends as the system and has no field that loosens a policy, so it confirms nothing."""

import worksworn as ww
from worksworn import validation
from worksworn.interfaces.web.actions import Done, placed, with_fields
from worksworn.interfaces.web.allowed_roots import Roots
from worksworn.interfaces.web.json_io import fields_of

SENDER = ww.Actor("system", "webhook")
FIELDS = (
    "title",
    "description",
    "objective",
    "acceptance",
    "workspace",
    "capability",
    "permission",
    "auto_decompose",
    "auto_start",
    "max_rounds",
    "correlation_id",
)
Delivery = with_fields("Delivery", ww.CreateTask, FIELDS)


def deliver(engine: ww.Engine, roots: Roots, document: object, idempotency_key: str | None) -> Done:
    fields = fields_of(validation.parse(Delivery, document, "invalid_delivery", "the delivery"))
    command = placed(engine, roots, ww.CreateTask(**fields, origin="webhook"))
    # The prefix keeps a sender from taking the request id of a schedule or of a person.
    receipt = engine.send(command, actor=SENDER, request_id=f"webhook/{idempotency_key}" if idempotency_key else None)
    return Done(receipt.position, receipt.id, receipt.id, None)
