"""Makes Python import a checkout's own code where an editable install would import the user's copy.

This module runs when the project's Python starts. That Python may be old, so the module imports very little.

Putting the checkout first on ``sys.path`` is not enough. A module that an agent deleted would still be found later on
the path, and some editable installs use a finder that maps a package to a folder with another name. So each import is
resolved as usual, and a result in the user's checkout is redirected to the same path in our checkout.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location


class OwnCodeFinder:
    """An import hook that redirects modules in the user's checkout to the same paths in ``checkout``."""

    def __init__(self, user_checkout: str, checkout: str, home: str) -> None:
        self._user_checkout = os.path.join(os.path.realpath(user_checkout), "")
        self._checkout = os.path.join(os.path.realpath(checkout), "")
        # These folders may be inside the user's checkout without being part of its code.
        excluded = [os.path.join(os.path.realpath(path), "") for path in (checkout, home, sys.prefix, sys.base_prefix)]
        self._excluded = tuple(path for path in excluded if path.startswith(self._user_checkout))

    def counterpart(self, path: str) -> str | None:
        """Return the equivalent path in our checkout, or None if ``path`` is not part of the user's code."""
        real = os.path.join(os.path.realpath(path), "")
        if not real.startswith(self._user_checkout) or real.startswith(self._excluded) or "/site-packages/" in real:
            return None
        return os.path.normpath(self._checkout + real[len(self._user_checkout) :])

    def counterparts_first(self, paths: list[str]) -> list[str]:
        # Keep the user's folders too, because they may hold the metadata of an editable install.
        return list(dict.fromkeys(each for path in paths for each in (self.counterpart(path) or path, path)))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if not hasattr(finder, "find_spec"):
                return None
            spec = finder.find_spec(name, path, target)  # type: ignore[arg-type]
            if spec is not None:
                return self._redirect(spec)
        return None

    def _redirect(self, spec: ModuleSpec) -> ModuleSpec | None:
        counterpart = self.counterpart(spec.origin) if spec.has_location and spec.origin else None
        if counterpart is None:
            return spec
        if not os.path.exists(counterpart):
            message = (
                f"No module named {spec.name!r}: {counterpart} is missing, and {spec.origin} is in another checkout"
            )
            raise ModuleNotFoundError(message, name=spec.name)
        return spec_from_file_location(spec.name, counterpart)


def _prefer_own_code() -> None:
    names = ("WORKSWORN_USER_CHECKOUT", "WORKSWORN_CHECKOUT", "WORKSWORN_HOME")
    if not all(name in os.environ for name in names):
        return
    finder = OwnCodeFinder(*(os.environ[name] for name in names))
    # Do not redirect for a script in the user's checkout, such as their agent, which needs the modules beside it.
    script = getattr(sys, "argv", [""])[0]
    if os.path.isfile(script) and finder.counterpart(script):
        return
    sys.path[:] = finder.counterparts_first(sys.path)
    sys.meta_path.insert(0, finder)


def _run_shadowed_sitecustomize() -> None:
    """Run the ``sitecustomize`` module that Python would have imported if this one were not ahead of it on the path."""
    later = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
    spec = PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    _run_shadowed_sitecustomize()
    _prefer_own_code()
