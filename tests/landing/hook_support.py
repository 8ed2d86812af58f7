"""Hooks, workers and questions that the tests of commit hooks share."""

from tests.engine.agents import settle, step
from tests.support import write

LINT = """
for file in $(git diff --cached --name-only --diff-filter=d); do
    if grep -q BAD "$file"; then echo "$file: BAD is not allowed"; exit 1; fi
done
"""
FORMAT = """
for file in $(git diff --cached --name-only --diff-filter=d); do
    if grep -q ugly "$file"; then sed -i s/ugly/pretty/ "$file"; fixed=1; fi
done
"""
CONVENTIONAL = """grep -q '^feat: ' "$1" || { echo 'The subject must start with a type.'; exit 1; }"""


def install(folder, name, script, first_line="#!/bin/sh\n"):
    write(folder, {name: f"{first_line}{script}\n"})
    (folder / name).chmod(0o755)


def by_attempt(*files):
    """Return a worker that writes the first files in its first attempt, and so on."""
    return lambda session: files[session.brief.attempt - 1]


def worked(engine, create, **options):
    task = create(engine, step("one"), final_check=False, **options)
    settle(engine)
    return engine.task(task)


def not_run(task):
    return [flag.detail for flag in task.flags if flag.code == "hooks_not_run"]
