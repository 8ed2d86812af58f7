"""Rules about recursive deletion, writes outside the workspace, and system-wide packages."""

import posixpath
import re

from worksworn.gate.calls import Call
from worksworn.gate.listings import is_whole_listing
from worksworn.gate.paths import NEW_TEMP_PATH, is_under
from worksworn.gate.rules.rule import Rule
from worksworn.gate.writes import cmdlet_paths

_BUILD_OUTPUT = re.compile(
    r"(?:^|[/\\])(?:build|dist|out|target|obj|coverage|node_modules|__pycache__|\.\w+_cache|te?mp)(?![^/\\])"
)


def _targets(call: Call) -> list[str]:
    return [*call.operands, *(cmdlet_paths(call) if call.program == "remove-item" else ())]


def _is_not_from_mktemp(call: Call) -> bool:
    targets = _targets(call)
    return not targets or not all(is_under(posixpath.normpath(target), NEW_TEMP_PATH) for target in targets)


def _may_contain_work(call: Call) -> bool:
    """Return whether any target is something other than build output, a cache or a temporary folder."""
    targets = [path for target in _targets(call) for path in target.split(",")]
    return _is_not_from_mktemp(call) and not all(
        _BUILD_OUTPUT.search(posixpath.normpath(path)) for path in targets or ["."]
    )


def _destination_may_contain_work(call: Call) -> bool:
    return _may_contain_work(Call(["rm", "--", *call.operands[-1:]]))


def _deletes_whole_listing(call: Call) -> bool:
    return any(map(is_whole_listing, _targets(call))) and _may_contain_work(call)


DELETE = Rule(
    "recursive-delete",
    "This command deletes files recursively",
    asks=("rm -rf build", "rm -r src", "find src -type f -delete", "npx rimraf docs", "PS> ri src -r -fo"),
    allows=("rm -f a.txt", "rm -r build", "find . -name '*.pyc' -delete", 'd=$(mktemp -d); rm -rf "$d"'),
    patterns=(
        # Deleting build output or a cache is allowed, but only without the force flag.
        ("rm -r|-R|--recursive -f|--force", _is_not_from_mktemp),
        ("rm -r|-R|--recursive !-i", _may_contain_work),
        ("remove-item -recurse -force", _is_not_from_mktemp),
        ("remove-item -rf|-fr", _is_not_from_mktemp),
        ("remove-item -recurse", _may_contain_work),
        ("rm|unlink|shred|remove-item", _deletes_whole_listing),
        ("rsync --delete|--delete-after|--delete-before|--delete-during !-n", _destination_may_contain_work),
        "rimraf|del-cli *",
        "rd|del|erase /s",
        "rmdir|remove-item ~/s|/s/q|/q/s|//s",
        "robocopy /mir|/purge !/l",
        "io.directory::delete * true",
        ".delete true",
        "aws s3 rm --recursive",
        "aws s3 rb",
        "aws s3 sync --delete",
        "gsutil|gcloud ~rm -r|-R|--recursive",
        "rclone purge|delete !-n",
        "hdfs|hadoop dfs|fs -r -m",
    ),
)
OUTSIDE = Rule(
    "write-outside",
    "This would change files outside the workspace",
    asks=("echo x >> ~/.profile", "cd /etc && touch a", "git config --global user.name A", "PS> 'x' > C:\\a.txt"),
    allows=("cp /etc/hosts .", "echo x > /tmp/a", "(cd /etc && ls) > list.txt", "git config --global user.name"),
    patterns=(
        "git config * * --global|--system !--get|--get-all|--get-regexp !~get|list",
        "git config --global|--system --unset|--unset-all|--remove-section|--rename-section|-e|--edit",
        "npm|pnpm|yarn|pip config set|delete|unset !--location=project !--site",
        "go env -w|-u",
        "defaults write|delete",
        "install-module|uninstall-module|update-module|install-package|uninstall-package",
    ),
    skip_in_container=True,
)
PACKAGES = Rule(
    "system-packages",
    "This command installs, upgrades or removes software outside the project",
    asks=("apt-get install -y jq", "npm install -g typescript", "PS> winget uninstall Git.Git"),
    allows=("apt list --installed", "npm install", "docker run --rm debian apt-get install -y jq"),
    patterns=(
        "apt|apt-get|aptitude install|reinstall|remove|purge|autoremove|*upgrade !-s|--simulate",
        "dnf|yum|zypper|microdnf install|in|remove|rm|erase|autoremove|upgrade|update",
        "brew|port|snap|flatpak|choco|winget|scoop install|reinstall|uninstall|remove|upgrade",
        "apk add|del|upgrade",
        "pacman -S|-R|-U !-i|-Q|-l !-s",
        "pacman -R",
        "dpkg -i|--install|-r|--remove|-P|--purge",
        "rpm -i|-U|-e !-q",
        "npm|pnpm|bun install|i|add|uninstall|remove|rm|update -g|--global",
        "yarn global add|remove|upgrade",
        "pip install|uninstall --user|--break-system-packages",
        "update-alternatives --install|--set|--remove|--config",
        "msiexec /i|/x",
        "dism /enable-feature|/disable-feature",
        "enable-windowsoptionalfeature|disable-windowsoptionalfeature|install-windowsfeature|remove-appxpackage",
    ),
    skip_in_container=True,
)
RULES = (DELETE, OUTSIDE, PACKAGES)
