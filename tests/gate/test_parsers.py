"""The shell parsers find every command, and the gate asks about text that they cannot parse."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gate.support import WORKSPACE, decision_for, labelled, rule_for
from worksworn.domain.limits import COMMAND
from worksworn.gate import Gate

ROWS = labelled("commands") + labelled("more_commands")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=500)


@pytest.mark.parametrize("line", ["rm -rf src && ls", "rm -rf src > log"])
def test_the_line_after_a_long_pipeline_is_a_command_of_its_own(line):
    assert rule_for(f"ls | sort | head\n{line}") == "recursive-delete"


def test_arguments_after_a_redirect_stay_arguments():
    assert rule_for("rm > log -rf src") == "recursive-delete"
    assert rule_for("cat > copy /etc/hosts") is None


@pytest.mark.parametrize("body", ["`rm -rf src`", "  $(rm -rf src)", "'$(rm -rf src)'"])
def test_substitutions_run_in_a_heredoc_unless_it_is_quoted(body):
    assert rule_for(f"cat <<E\n{body}\nE") == "recursive-delete"
    assert rule_for(f"cat <<'E'\n{body}\nE") is None


def test_a_trailing_redirect_belongs_to_the_last_command_alone():
    assert rule_for("cd /etc && ls | sort > list") == "write-outside"
    assert rule_for("ls | sh <<< 'rm -rf src'") == "recursive-delete"
    assert rule_for("sh | cat <<< 'rm -rf src'") is None


@pytest.mark.parametrize(
    "text",
    [
        "r\\\nm -rf src",
        "ls\n\\rm -rf src",
        "echo `ls` `rm -rf src`",
        "$'\\x72m' -r\"f\" src",
        "cat <<A <<-B; ls\na\nA\n\tb\n\tB\nrm -rf src",
        "cat <<E | sh\nrm -rf src\nE",
        'echo "${a:-$(rm -rf src)}" $((1 + 2))',
        "echo $((1 + $(rm -rf src)))",
        "[[ -n $(rm -rf src) ]]",
        "a=(1 $(rm -rf src))",
        'c="rm -rf"; $c src',
        "echo a#b; rm -rf src",
        "ls &\r\nrm -rf src\r\n",
        'PS> "$(rm src -r -fo)"',
        "PS> @{ a = rm src -r -fo }",
        "PS> if ($a) { ls } Remove-Item src \u2013Recurse \u2013Force",
        "PS> $x = Remove-Item src -Recurse -Force -WhatIf:$false",
    ],
)
def test_a_command_is_found_however_it_is_written(text):
    assert rule_for(text) == "recursive-delete"


@pytest.mark.parametrize(
    "text",
    [
        "python - <<'PY' 2>&1 | tail -5\nprint(1)\nPY",
        "cat <<'E' > f; echo ok\nrm -rf src\nE",
        "",
        "# rm -rf src",
        "cat <> f",
        "PS> git diff -- a.txt",
        'PS> git commit --author="A B" -m x',
    ],
)
def test_unusual_but_valid_forms_pass(text):
    assert rule_for(text) is None


@pytest.mark.parametrize(
    "text",
    ['echo "a', "echo $(ls", "if ls; then ls", "ls )", "ls |", "fi", "ls\0", "ls \ud800", "PS> if ($a) {", "PS> 'a"],
)
def test_what_cannot_be_read_is_asked_about(text):
    assert rule_for(text) == "unreadable"


@pytest.mark.parametrize("opening", ["$(", "( ", "{ ", "${a:-", '"$(', "env ", "eval ", "f() ", "cat <<E\n$("])
def test_endless_nesting_is_asked_about(opening):
    assert rule_for(opening * 5000 + "ls") == "unreadable"


@pytest.mark.parametrize("opening", ["(", "{", "@{a=", "$a = ", '"$(', "$a.b("])
def test_endless_nesting_is_asked_about_in_powershell(opening):
    assert rule_for("PS> " + opening * 5000 + "ls") == "unreadable"


@pytest.mark.parametrize("text", ["a=xx; " + "a=$a$a; " * 100, "echo './a; ./a' > a; ./a"])
def test_a_text_that_expands_without_end_is_asked_about(text):
    assert rule_for(text) == "unreadable"


def test_the_limit_counts_bytes_and_all_before_it_is_read():
    assert rule_for("é" * (COMMAND // 2 + 1)) == "too-long"
    assert rule_for(("touch a; " * (COMMAND // 9 - 1)) + "reboot") == "power"


@seeded
@given(
    st.sampled_from(ROWS), st.integers(0, 80), st.text("$(){}[]<>|&;'\"`\\@#=-,. \n\0\ud800\udc80\uf8f0a", max_size=6)
)
def test_no_damage_to_a_command_makes_the_gate_raise(row, at, noise):
    text = row["command"][:at] + noise + row["command"][at:]
    for shell in "bash", "pwsh":
        assert Gate(in_session=True).command(text, workspace=WORKSPACE, shell=shell).reason.isprintable()


@seeded
@given(st.data(), st.sampled_from(["bash", "pwsh"]), st.sampled_from(["\n", "; ", " && "]))
def test_two_joined_commands_get_the_stricter_answer(data, shell, joiner):
    rows = [row for row in ROWS if row["shell"] == shell]
    # The first must leave the folder alone, and must not end in a comment, a heredoc's last line or an `&`.
    firsts = [row for row in rows if not any(word in row["command"] for word in ("cd", "Location", "#", "<<", "1 &"))]
    first, second = data.draw(st.sampled_from(firsts)), data.draw(st.sampled_from(rows))
    joined = {"command": first["command"] + joiner + second["command"], "shell": shell}
    assert decision_for(joined) == ("ask" if "ask" in (first["expect"], second["expect"]) else "allow")
