"""Makes a checkout's commands find its own code where the user's settings lead to another checkout."""

import os
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from worksworn.adapters.git.worktree.other_checkouts import other_checkouts
from worksworn.adapters.python.editables import other_clones

HOOK = Path(__file__).with_name("startup") / "sitecustomize.py"


@frozen
class OwnCode:
    """One of our checkouts, and the other checkouts of its repository, whose code it must not use."""

    checkout: Path
    user_checkout: Path
    others: Sequence[Path]

    @classmethod
    def of(cls, checkout: Path, user_checkout: Path, environment: Path | None = None) -> "OwnCode":
        clones = other_clones(environment, user_checkout) if environment else ()
        others = dict.fromkeys((*other_checkouts(checkout, user_checkout), *clones))
        return cls(checkout.resolve(), user_checkout, [path for path in others if path != checkout.resolve()])

    def counterpart(self, path: str | Path) -> Path | None:
        """Return the same place in our checkout, or None if ``path`` is not in another checkout."""
        real = Path(os.path.realpath(path))
        # Checkouts may be nested, so the nearest one counts.
        top = next((top for top in (real, *real.parents) if top == self.checkout or top in self.others), None)
        return self.checkout / real.relative_to(top) if top and top != self.checkout else None

    def variables(self, *search_paths: str) -> dict[str, str]:
        """Return the variables that redirect Python's imports, and the named lists of folders, such as ``PATH``."""
        return {
            **{name: self._counterparts_first(os.environ[name]) for name in search_paths if name in os.environ},
            "PYTHONPATH": os.pathsep.join(filter(None, (str(HOOK.parent), os.environ.get("PYTHONPATH")))),
            "WORKSWORN_CHECKOUT": str(self.checkout),
            "WORKSWORN_USER_CHECKOUT": str(self.user_checkout),
            "WORKSWORN_OTHER_CHECKOUTS": "\n".join(map(str, self.others)),
        }

    def _counterparts_first(self, search_path: str) -> str:
        entries: list[str] = []
        for entry in search_path.split(os.pathsep):
            ours = os.path.isabs(entry) and not os.path.isfile(f"{entry}/../pyvenv.cfg") and self.counterpart(entry)
            entries += [str(ours), entry] if ours else [entry]
        return os.pathsep.join(entries)
