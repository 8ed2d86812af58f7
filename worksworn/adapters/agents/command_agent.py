"""The command agent: any program, with the prompt on its standard input. Its exit ends the session."""

from worksworn.adapters.agents.launch_spec import Launch
from worksworn.adapters.agents.process import started
from worksworn.ports import AgentExit

USAGE_LIMIT = 75
"""EX_TEMPFAIL."""


async def run_command(launch: Launch) -> AgentExit:
    async with started(launch, launch.session.output) as program:
        # Buffered and never awaited, since the program need not read it.
        program.stdin.write(launch.session.prompt.encode(errors="replace"))
        program.stdin.close()
        await program.watch()
    detail = program.with_last_output(f"the agent {program.how_it_exited()}")
    return AgentExit("usage_limit" if program.returncode == USAGE_LIMIT else "finished", detail)
