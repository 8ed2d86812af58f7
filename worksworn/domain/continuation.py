"""Builds the prompt of a session that continues an earlier context: only the parts that the context lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.task import Task
from worksworn.domain.brief import Brief
from worksworn.domain.prompts import folder_state, messages_text, prompt_sections
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.ids import derive_id

_EVIDENCE_AGAIN = (
    "submit_evidence, with a verdict for every item under Acceptance, or report_blocker if you cannot go on"
)
_ONLY_WHAT_IS_NEW = (
    "All that you were told still holds, and only what is new follows. New instructions and feedback add to the earlier"
    " ones. Any other section replaces the one with its heading."
)


def digests_of(
    task: Task, session: Session, brief: Brief, feedback: Sequence[Feedback], conventions: str
) -> tuple[str, ...]:
    """Return a digest of each part of a session's prompt, from which ``continuation_for`` later tells what is new."""
    return (*map(_digest, prompt_sections(task, session, brief, (), conventions)), *_feedback_digests(brief, feedback))


def continuation_for(
    task: Task,
    session: Session,
    brief: Brief,
    feedback: Sequence[Feedback],
    conventions: str,
    earlier: Session,
    *,
    kept: bool = False,
    moved_to: str | None = None,
) -> str:
    """Return the prompt of a session that continues the ``earlier`` one's context: only what is new to it."""
    digests = _feedback_digests(brief, feedback)
    unheard = [item for item, digest in zip(feedback, digests, strict=True) if digest not in earlier.told]
    new = [
        part
        for part in prompt_sections(task, session, brief, unheard, conventions)
        if _digest(part) not in earlier.told
    ]
    opening = (
        "Your job is open again, so what you last handed in or asked no longer ends it."
        if earlier.closed
        else "Your last turn ended before you had handed in a result. Any command that was running has been stopped."
    )
    moved = f"Your folder is now `{moved_to}`. The old one is gone: use no path in it."
    stale = "Others may have changed files since you read them, so read a file again before you edit it."
    folder = (
        *([moved] if moved_to else ()),
        *folder_state(task, session, brief, kept, resumed=True),
        *([stale] if session.spec.writes and (len(brief.subtasks) > 1 or brief.adopted) else ()),
    )
    closing = "submit_plan with the whole plan" if brief.role == "planner" else _EVIDENCE_AGAIN
    finish = "Act on what is new, and finish the job." if new else "Finish the job."
    sections = (
        f"# Continue as the {brief.role}\n{opening} {_ONLY_WHAT_IS_NEW if new else 'Nothing else has changed.'}",
        " ".join(folder),
        *new,
        f"## What to do now\n{finish} End by calling {closing}.",
    )
    return "\n\n".join(filter(None, sections)) + "\n"


def after_lost_context(prompt: str, messages: Sequence[Feedback]) -> str:
    """Return the prompt for a new conversation, with the messages that only the lost one was given."""
    return f"{prompt}\n## Messages\n{messages_text(messages)}\n" if messages else prompt


def _digest(*parts: object) -> str:
    return derive_id("", *parts)


def _feedback_digests(brief: Brief, feedback: Sequence[Feedback]) -> Iterator[str]:
    """The same words are news if the user repeats them, or if another attempt or round fails in the same way."""
    seen: Counter[Feedback] = Counter()
    for item in feedback:
        seen[item] += 1
        yield _digest(item.source, item.text, item.about, item.number or brief.round, seen[item])
