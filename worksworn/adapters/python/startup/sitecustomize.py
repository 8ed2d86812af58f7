"""Makes Python import a checkout's own code where an editable install would import another checkout's.

This module runs when the project's Python starts: from ``PYTHONPATH``, and from a thin virtual environment's ``.pth``
file. That Python may be old, so the module imports very little.

Putting the checkout first on ``sys.path`` is not enough. A module that an agent deleted would still be found later on
the path, and some editable installs use a finder that maps a package to a folder with another name. So each import is
resolved as usual, and a result in another checkout is redirected to the same path in our checkout.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

_FOLDER = os.path.dirname(__file__)
# coverage.py would count this file as the project's, and fail its threshold. It skips a name that starts with "<".
__file__ = f"<worksworn>/{os.path.basename(__file__)}"


class OwnCodeFinder:
    """An import hook that redirects modules in the ``others`` checkouts to the same paths in ``checkout``."""

    def __init__(self, checkout: str, others: list[str]) -> None:
        self.own_checkout = _as_folder(checkout)
        self.others = others
        # These folders may be inside another checkout without being part of its code.
        ours = _FOLDER, os.environ.get("WORKSWORN_HOME", checkout)
        self._has_code = dict.fromkeys(map(_as_folder, (checkout, *ours, sys.prefix, sys.base_prefix)), False)
        self._has_code.update((os.path.join(path, ""), True) for path in others)

    def counterpart(self, path: str) -> str | None:
        """Return the equivalent path in our checkout, or None if ``path`` is not part of another checkout's code."""
        real = _as_folder(path)
        # Checkouts may be nested, so the nearest one counts.
        top = max(filter(real.startswith, self._has_code), key=len, default="")
        if not self._has_code.get(top) or "/site-packages/" in real[len(top) - 1 :] or _in_environment(real, top):
            return None
        return os.path.normpath(self.own_checkout + real[len(top) :])

    def counterparts_first(self, paths: list[str]) -> list[str]:
        # Keep the other folders too, because they may hold the metadata of an editable install.
        return list(dict.fromkeys(each for path in paths for each in (self.counterpart(path) or path, path)))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        # A finder may have given a namespace package only the other checkout's folder.
        path = path and self.counterparts_first(list(map(os.fspath, path)))  # type: ignore[call-overload]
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


def prefer_own_code(checkout: str, others: list[str]) -> None:
    """Put the hook first, in place of an earlier one for the same checkout. ``others`` are resolved paths."""
    for earlier in [each for each in sys.meta_path if getattr(each, "own_checkout", None) == _as_folder(checkout)]:
        sys.meta_path.remove(earlier)
        others = list({*others, *earlier.others})  # type: ignore[attr-defined]
    finder = OwnCodeFinder(checkout, others)
    # Do not redirect for a script in another checkout, such as the user's agent, which needs the modules beside it.
    script = getattr(sys, "argv", [""])[0]
    if not (os.path.isfile(script) and finder.counterpart(script)):
        sys.path[:] = finder.counterparts_first(sys.path)
        sys.meta_path.insert(0, finder)


def _as_folder(path: str) -> str:
    return os.path.join(os.path.realpath(path), "")


def _in_environment(path: str, top: str) -> bool:
    """Return whether a path below ``top`` is in a virtual environment, as ``.venv/bin`` and ``.venv/src`` are."""
    if len(path) <= len(top):
        return False
    return os.path.isfile(os.path.join(path, "pyvenv.cfg")) or _in_environment(os.path.dirname(path), top)


def _run_shadowed_sitecustomize() -> None:
    """Run the ``sitecustomize`` module that Python would have imported if this one were not ahead of it on the path."""
    later = sys.path[sys.path.index(_FOLDER) + 1 :]
    spec = PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    _run_shadowed_sitecustomize()
    if "WORKSWORN_CHECKOUT" in os.environ:
        prefer_own_code(os.environ["WORKSWORN_CHECKOUT"], os.environ.get("WORKSWORN_OTHER_CHECKOUTS", "").splitlines())
    if "WORKSWORN_REPORTS" in os.environ:
        __import__("_worksworn_pytest")
