"""The page of error codes, block codes and review flags, from the catalog."""

from tests.reference.page import Page, anchor, code
from worksworn.error_codes import ERROR_CODES, REVIEW_FLAGS, SUBTASK_BLOCKS, TASK_BLOCKS

INTRODUCTION = """
    Every error has a `code` and a `message`. Match on the code, which stays the same in later releases. The message is
    for people and agents, and its wording can change.

    | Where | How the code appears |
    |---|---|
    | Python | The `code` of a [`WorkswornError`](python.md#workswornerror). [`Refused`](python.md#refused) means that a rule rejected the call and nothing changed. [`Fault`](python.md#fault) means that something external failed. |
    | The command line | `error (CODE): MESSAGE` on standard error or, with `--json`, `{"error": {"code": ..., "message": ...}}` on standard output |
    | The HTTP API and a session's tools | The same JSON document. Over MCP, a tool's error is the text `CODE: MESSAGE`. |
    | A merge job | The `error` of a [`JobView`](python.md#jobview). It can be any code that the merge ran into, such as one of git's. |

    When a runner meets an error while it works on a task, no caller sees the code. The task or subtask is
    [blocked](#task-blocks) instead, with the error's message as the reason.
"""  # noqa: E501
OTHER_CODES = {
    "Task blocks": ("The `blocked_code` of a [`TaskView`](python.md#taskview) says why it is blocked.", TASK_BLOCKS),
    "Subtask blocks": (
        "The `blocked_code` of a [`SubtaskView`](python.md#subtaskview) says why it is blocked.",
        SUBTASK_BLOCKS,
    ),
    "Review flags": (
        "The `flags` of a [`TaskView`](python.md#taskview) point out what to look at before you approve it. A flag is "
        "not an error.",
        REVIEW_FLAGS,
    ),
}


def page():
    page = Page("errors.md", "Error codes, blocks and flags")
    sections = {**{title: ("", codes) for title, codes in ERROR_CODES.items()}, **OTHER_CODES}
    page.add(INTRODUCTION, "\n".join(f"- [{title}](#{anchor(title)})" for title in sections))
    for title, (introduction, codes) in sections.items():
        page.heading(2, title)
        page.add(introduction)
        page.table(("Code", "Meaning"), [(code(name), meaning) for name, meaning in codes.items()])
    return page
