"""The Python environment of a checkout: a thin one on top of the user's, which imports the checkout's own code."""

import os
from pathlib import Path

from attrs import frozen

from worksworn.adapters.checkout_root import venv_beside
from worksworn.adapters.checks.file_snapshot import changed_paths, remove, take_snapshot, walk
from worksworn.adapters.checks.state_files import digest, read_state, write_state
from worksworn.adapters.git.worktree.other_checkouts import other_checkouts
from worksworn.adapters.python.environments import active_environment, installed_state, project_environment
from worksworn.adapters.python.own_code import OwnCode
from worksworn.adapters.python.thin_venv import ThinVenv, uv_variables
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.folders import TOP, up_to_top

_PIP_GUARD = "PIP_REQUIRE_VIRTUALENV"


def user_environment(workspace: Path, recipe: Recipe) -> Path | None:
    """Return the user's environment for this workspace. Setup commands make their own, so they get only the active."""
    if recipe.setup:
        return active_environment()
    # A second worktree without a .venv uses the main checkout's.
    main = [path for path in other_checkouts(workspace, workspace) if os.path.isdir(path / ".git")]
    return project_environment(
        _upwards(workspace, recipe), fallback=[up for top in main for up in _upwards(top, recipe)]
    )


def _upwards(top: Path, recipe: Recipe) -> list[Path]:
    return [*(top / folder for folder in up_to_top(recipe.folder or TOP)), top]


@frozen
class CheckoutPython:
    """What a checkout's commands need to use the user's packages. ``venv`` is None if the user has no environment."""

    own_code: OwnCode
    venv: ThinVenv | None

    @classmethod
    def of(cls, checkout: Path, workspace: Path, base: Path | None) -> "CheckoutPython":
        return cls(OwnCode.of(checkout, workspace, base), ThinVenv(venv_beside(checkout), base) if base else None)

    def variables(self, *, for_agent: bool = False) -> dict[str, str]:
        # An agent's search paths stay as they are, or a worker could commit a `node` that runs as the final check.
        variables = self.own_code.variables(*(() if for_agent else ("PATH", "NODE_PATH")))
        if self.venv is None:
            # An agent's pip would install into the user's plain Python. A setup may be meant to, as in a container.
            guard = {_PIP_GUARD: os.environ.get(_PIP_GUARD, "true")} if for_agent else {}
            return variables | guard | uv_variables(Path(".venv"))
        return variables | self.venv.variables(variables.get("PATH", os.environ.get("PATH")))

    def create(self) -> None:
        if self.venv:
            self.venv.create(self.own_code)

    def create_if_missing(self) -> None:
        """Create the environment of a worktree. An existing one is kept, with whatever an agent installed in it."""
        if self.venv and not self.venv.exists():
            self.create()

    def save(self, state_file: Path) -> None:
        """Record the environment as setup left it."""
        write_state(state_file, {"base": self._base(), "files": take_snapshot(self.venv.path) if self.venv else {}})

    def try_restore(self, state_file: Path) -> bool:
        """Remove what was installed since ``save``. Return False if that does not restore the environment."""
        state = read_state(state_file)
        if state.get("base") != self._base():
            return False
        if self.venv is None:
            return True
        if not self.venv.path.is_symlink():
            for path, _ in walk(self.venv.path):
                if path not in state["files"]:
                    remove(self.venv.path / path)
        return not changed_paths(take_snapshot(self.venv.path), state["files"])

    def _base(self) -> str:
        return fingerprint(self.venv.base if self.venv else None)


def fingerprint(environment: Path | None) -> str:
    """Return a digest that changes with the environment's packages."""
    return digest(environment, installed_state(environment))
