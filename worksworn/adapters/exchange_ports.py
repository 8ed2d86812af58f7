"""The git and checks ports of a worker that shares repositories with other machines.

Each call goes to the local adapter, with this machine's clone in place of the repository, and with
every commit that it names fetched first. The port's own annotations say which arguments those are.
"""

from collections.abc import Callable, Mapping
from functools import cache
from inspect import Signature, signature
from pathlib import Path
from typing import Any, TypeVar, cast

from attrs import evolve

from worksworn.adapters.git.exchange import Exchange
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports import CheckRun, CommitFiles

T = TypeVar("T")


def shared(port: object, adapter: T, exchange: Exchange) -> T:
    proxy = _Shared(port, adapter, exchange)
    # As real attributes, since `isinstance` may not consult `__getattr__`.
    if isinstance(adapter, CommitFiles):
        optional = _Shared(CommitFiles, adapter, exchange)
        vars(proxy).update(list_files=optional.list_files, read_many=optional.read_many)
    return cast("T", proxy)


@cache
def _signature(port: object, name: str) -> Signature:
    return signature(getattr(port, name))


class _Shared:
    def __init__(self, port: object, adapter: object, exchange: Exchange) -> None:
        self._port = port
        self._adapter = adapter
        self._exchange = exchange

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if not hasattr(self._port, name):
            raise AttributeError(name)

        def call(*arguments: Any, **options: Any) -> Any:
            given = dict(list(_signature(self._port, name).bind(None, *arguments, **options).arguments.items())[1:])
            return self._call(name, given)

        return call

    def _call(self, name: str, given: Mapping[str, Any]) -> Any:
        exchange, repo = self._exchange, given.get("repo")
        if repo is None:
            answer = getattr(self._adapter, name)(*map(self._localised, given.values()))
            return exchange.named(answer) if isinstance(answer, Repo) else answer
        for key, parameter in _signature(self._port, name).parameters.items():
            if parameter.annotation in (CommitId, CommitId | None) and given.get(key):
                exchange.obtain(repo, given[key])
        # Branches are the home's. A helper works from the tip that the log names.
        if name in ("tip", "ensure_branch") and exchange.role(repo) == "helper":
            return given.get("at")
        if name == "advance":
            exchange.offer(repo, given["new"])
        answer = getattr(self._adapter, name)(**{**given, "repo": exchange.local(repo)})
        if name == "remove" and answer:
            exchange.offer_rescue(repo, answer)
        elif name in ("start", "tip", "ensure_branch", "collect") and answer:
            exchange.offer(repo, answer.commit if name == "start" else answer)
        return answer

    def _localised(self, argument: object) -> object:
        if not (isinstance(argument, CheckRun) and argument.repo and argument.commit):
            return argument
        self._exchange.obtain(argument.repo, argument.commit)
        local = self._exchange.local(argument.repo)
        return evolve(argument, repo=local, workspace=Path(local.path))
