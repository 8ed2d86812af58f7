"""How a contract sets a scene that its port cannot. Each protocol comes with the drivers that we use ourselves."""

from worksworn.testing.contracts.drivers.agents import AgentDriver, FakeAgent
from worksworn.testing.contracts.drivers.commands import CommandDriver, FakeCommands, ShellCommands
from worksworn.testing.contracts.drivers.git import GitDriver, RealGit
from worksworn.testing.contracts.drivers.processes import FakeHost, HostDriver, LocalHost
from worksworn.testing.contracts.drivers.user import FakePerson, PersonDriver, Recipient

__all__ = [
    "AgentDriver",
    "CommandDriver",
    "FakeAgent",
    "FakeCommands",
    "FakeHost",
    "FakePerson",
    "GitDriver",
    "HostDriver",
    "LocalHost",
    "PersonDriver",
    "RealGit",
    "Recipient",
    "ShellCommands",
]
