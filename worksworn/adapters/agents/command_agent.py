"""Runs a command agent: any program that takes the prompt on standard input. The session ends when it exits."""

from worksworn.adapters.agents.launch_spec import Launch
from worksworn.adapters.agents.process import started
from worksworn.ports import AgentExit

USAGE_LIMIT_EXIT_CODE = 75
"""The exit code with which a command agent reports a usage limit: EX_TEMPFAIL from sysexits.h."""


async def run_command(launch: Launch) -> AgentExit:
    async with started(launch, launch.session.output) as program:
        # Do not wait for the write to drain: the program may never read its input.
        program.stdin.write(launch.session.prompt.encode(errors="replace"))
        program.stdin.close()
        await program.watch()
    detail = program.with_last_output(f"The agent {program.how_it_exited()}.")
    return AgentExit("usage_limit" if program.returncode == USAGE_LIMIT_EXIT_CODE else "finished", detail)
