"""A dangerous call is recognised behind any option, and with its own options abbreviated."""

import pytest

from tests.gate.support import rule_for
from worksworn.gate import Gate

GLOBAL_OPTIONS = (
    "-C web|-c a.b=c|--config-env a.b=C|--config-env=a.b=C|--exec-path=bin|-p|--paginate|-P|--no-pager|--git-dir .git"
    "|--git-dir=.git|--work-tree .|--namespace a|--super-prefix a/|--attr-source HEAD|--shallow-file a|--bare"
    "|--no-replace-objects|--no-lazy-fetch|--no-optional-locks|--no-advice|--literal-pathspecs|--no-literal-pathspecs"
    "|--glob-pathspecs|--noglob-pathspecs|--icase-pathspecs|--future|--future a|-Z a --future b -c a.b=c"
)
ASKED = {
    "git-discard": (
        "git reset --merge|git reset --har|git reset --me HEAD|git checkout --for main|git switch --disc main"
        "|git switch -f main|git read-tree -u --res HEAD|git restore --staged --work a|git rm --f a|git mv -f a b"
        "|git clean -fn --no-dry-run|/usr/lib/git-core/git-reset --hard|git -c alias.x='reset --hard' x"
        "|git -c alias.x=reset x --hard|git -c alias.x=y -c alias.Y=clean x -f|git -c 'alias.x=!git reset' x --hard"
        "|hg --config a.b=c revert --all"
    ),
    "branch-force-delete": "git switch -C main HEAD~|git branch --del --forc a|git push --del origin a",
    "force-push": "git push --mir|git push --force-w|git push -f --dry-run --no-dry",
    "history-rewrite": "git gc --pru=now",
    "recursive-delete": (
        "rm --rec --for src|git -c core.pager='rm -rf src' log|timeout --sig KILL 5 rm -rf src|env -a name rm -rf src"
        "|/usr/bin/time -p rm -rf src|strace -f rm -rf src|watch -c 'rm -rf src'|xargs --max-a 1 rm -rf"
        "|xvfb-run -n 9 rm -rf src|stdbuf --output L rm -rf src|uv run --with-requirements r.txt rm -rf src"
        "|uv --future a run rm -rf src|npx --registry a rimraf src"
    ),
    "write-outside": "sed --in s/a/b/ /etc/hosts|cp --target /etc a|git --work-tree=/etc add .",
    "publish": "npm --cache a publish|docker --log-level debug push a|cargo --future a publish",
    "deploy": "kubectl --as admin delete pod a|helm --kube-token a uninstall b",
    "system-packages": "apt-get --option a=b install jq|pip install --break a",
    "unreadable": "git --config-env alias.x=X x|git -c alias.a=b -c alias.b=a a|git" + " --a b" * 9 + " status",
}
ALLOWED = (
    "git reset --keep HEAD~|git reset --mixed|git --no-pager grep clean|git -p log reset --hard|git --help reset"
    "|git -c alias.x='reset --hard' status|git -c alias.log='log -1' log|git -c core.pager=cat diff|git branch --merged"
    "|git -C web switch main|git commit -C HEAD|git clone -c a.b=c url|git push --follow-tags|pip install --pre /a.whl"
    "|xargs -0 grep kill|npm --silent run test|git clean -n --no-quiet"
)


def test_the_subcommand_is_found_after_each_of_gits_own_options_and_after_unknown_ones():
    session = Gate(in_session=True)
    for option in GLOBAL_OPTIONS.split("|"):
        found = [rule_for(f"git {option} {rest}", session) for rest in ("reset --hard", "push", "status", "log -p a")]
        assert found == ["git-discard", "push", None, None], option


@pytest.mark.parametrize("rule", ASKED)
def test_other_spellings_get_the_rule_of_their_kind(rule):
    commands = ASKED[rule].split("|")
    assert {command: rule_for(command) for command in commands} == dict.fromkeys(commands, rule)


def test_harmless_calls_that_look_alike_are_allowed():
    assert [command for command in ALLOWED.split("|") if rule_for(command)] == []
