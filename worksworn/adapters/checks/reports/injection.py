"""Makes pytest and the built-in runner of Node.js write a report, wherever in a check they are started."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from worksworn.adapters.checkout_root import venv_beside
from worksworn.adapters.python.environments import site_packages
from worksworn.adapters.python.own_code import HOOK

_PYTEST_PLUGIN = HOOK.with_name("_worksworn_pytest.py")
_NODE_PRELOAD = Path(__file__).with_name("node_preload.cjs")


def inject(checkout: Path, folder: Path, reports: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables with which a check in ``folder`` writes its reports into ``reports``."""
    # PYTHONPATH already leads to the plugin, but a command may replace that variable. The next reset removes these.
    for packages in _own_site_packages(checkout, folder):
        for name in (_PYTEST_PLUGIN.name, "zz_worksworn_pytest.pth"):
            (packages / name).unlink(missing_ok=True)
        shutil.copyfile(_PYTEST_PLUGIN, packages / _PYTEST_PLUGIN.name)
        (packages / "zz_worksworn_pytest.pth").write_text(f"import {_PYTEST_PLUGIN.stem}\n")
    quoted = str(_NODE_PRELOAD).replace("\\", "\\\\").replace('"', '\\"')
    node_options = f'--require "{quoted}" {os.environ.get("NODE_OPTIONS", "")}'.strip()
    return {**variables, "WORKSWORN_REPORTS": str(reports), "NODE_OPTIONS": node_options}


def _own_site_packages(checkout: Path, folder: Path) -> Iterator[Path]:
    """Yield the site-packages of the checkout's thin environment, and of those that its setup made."""
    made = {settings.parent for parent in (checkout, folder) for settings in parent.glob("*/pyvenv.cfg")}
    for environment in (venv_beside(checkout), *made):
        for packages in site_packages(environment):
            if any(map(packages.resolve().is_relative_to, (checkout, venv_beside(checkout)))):
                yield packages
