"""Recognizes the AppArmor setting with which Ubuntu 24.04 keeps bubblewrap from starting."""

from contextlib import suppress
from pathlib import Path

RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")

_PROFILE = "bwrap-userns-restrict"
_WAY_OUT = (
    "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Load Ubuntu's profile for /usr/bin/bwrap with "
    f"`sudo apt install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/{_PROFILE} /etc/apparmor.d/ "
    f"&& sudo apparmor_parser -r /etc/apparmor.d/{_PROFILE}`"
)


def way_out() -> str | None:
    """What to do about a bubblewrap that cannot start, if this machine has that setting on."""
    with suppress(OSError):
        return _WAY_OUT if RESTRICTION.read_bytes().strip() == b"1" else None
    return None
