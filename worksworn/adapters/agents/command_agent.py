"""Runs a command agent: any program that takes the prompt on standard input. The session ends when it exits."""

from worksworn.adapters.agents.launch_spec import LaunchSpec
from worksworn.adapters.agents.process import running_process
from worksworn.ports import AgentExit

USAGE_LIMIT_EXIT_CODE = 75
"""The exit code with which a command agent reports a usage limit: EX_TEMPFAIL from sysexits.h."""


async def run_command(launch: LaunchSpec) -> AgentExit:
    async with running_process(launch, launch.session.output) as process:
        # Do not wait for the write to drain: the program may never read its input.
        process.stdin.write(launch.session.prompt.encode(errors="replace"))
        process.stdin.close()
        await process.watch()
    detail = process.with_last_output(f"The agent {process.describe_exit()}.")
    return AgentExit("usage_limit" if process.returncode == USAGE_LIMIT_EXIT_CODE else "finished", detail)
