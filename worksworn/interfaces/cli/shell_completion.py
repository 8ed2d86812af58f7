"""Answers a shell's request for completions. click finds them, and this module has what differs for each shell.

click's own script for bash shows no descriptions, and its script for fish cuts them at the first comma.
"""

import os
import sys
from contextlib import suppress
from threading import Thread

from click.shell_completion import CompletionItem, FishComplete, ShellComplete, ZshComplete, split_arg_string

from worksworn.interfaces.cli import COMPLETE_VARIABLE
from worksworn.interfaces.cli.app import COMMANDS, app
from worksworn.interfaces.cli.id_argument import completions

DEADLINE_S = 5.0
"""The prompt is frozen until the answer comes, which must not take as long as an unreachable database can."""


class _Shortcuts(ShellComplete):
    """Answers the commonest requests without importing the command, which loads the engine."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        names = [name for name in COMMANDS if name.startswith(incomplete)]
        if not args and len(names) == 1:
            return [CompletionItem(names[0])]
        ids = completions(args[0], incomplete) if len(args) == 1 and args[0] in COMMANDS else []
        self.ctx_args["obj"] = tuple(args)
        return ids or super().get_completions(args, incomplete)


class _WholeWords(_Shortcuts):
    """For a shell that replaces all of ``--status=rev``, of which click completes only the value."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        option, equals, _ = incomplete.partition("=")
        start = f"{option}=" if equals and option.startswith("--") else ""
        found = super().get_completions(args, incomplete)
        return [CompletionItem(start + item.value, item.type, item.help) for item in found]


class _Zsh(_WholeWords, ZshComplete):
    pass


class _Bash(_Shortcuts):
    name = "bash"
    # Bash inserts a whole entry, so entries have a description only when it lists several: COMP_TYPE is ?, ! or @.
    source_template = r"""%(complete_func)s() {
    local line value width=0 lines=() IFS=$'\n'
    COMPREPLY=()
    while read -r line; do
        case $line in
            dir,*) compopt -o dirnames 2>/dev/null ;;
            file,*) compopt -o default 2>/dev/null ;;
            plain,*)
                line=${line#plain,}
                value=${line%%%%$'\t'*}
                lines+=("$line")
                COMPREPLY+=("$value")
                if ((${#value} > width)); then width=${#value}; fi
                ;;
        esac
    done < <(env COMP_WORDS="${COMP_WORDS[*]}" COMP_CWORD="$COMP_CWORD" %(complete_var)s=bash_complete \
        COMP_DESCRIBE=1 %(prog_name)s 2>/dev/null)
    if [[ ${#lines[@]} -gt 1 && ${COMP_TYPE-} =~ ^(63|33|64)$ ]]; then
        COMPREPLY=()
        for line in "${lines[@]}"; do
            printf -v line '%%-*s  %%s' "$width" "${line%%%%$'\t'*}" "${line#*$'\t'}"
            COMPREPLY+=("${line:0:${COLUMNS:-80}-1}")
        done
    fi
}
complete -o nosort -F %(complete_func)s %(prog_name)s 2>/dev/null || complete -F %(complete_func)s %(prog_name)s
"""

    def get_completion_args(self) -> tuple[list[str], str]:
        words, index = split_arg_string(os.environ["COMP_WORDS"]), int(os.environ["COMP_CWORD"])
        # Bash splits `--repo=DIR` into three words.
        return [word for word in words[1:index] if word != "="], "".join(words[index : index + 1])

    def format_completion(self, item: CompletionItem) -> str:
        # A script that click wrote, for a packager for example, would take the description for part of the value.
        return f"{item.type},{item.value}" + f"\t{item.help or ''}" * ("COMP_DESCRIBE" in os.environ)


class _Fish(_WholeWords, FishComplete):
    source_template = r"""function %(complete_func)s
    for line in (env %(complete_var)s=fish_complete COMP_WORDS=(commandline -cp | string collect) \
            COMP_CWORD=(commandline -ct | string collect --allow-empty) %(prog_name)s 2>/dev/null)
        set -l item (string split --max 1 , -- $line)
        switch $item[1]
            case dir
                __fish_complete_directories (commandline -ct)
            case file
                __fish_complete_path (commandline -ct)
            case plain
                printf '%%s\n' $item[2]
        end
    end
end
complete --no-files --keep-order --command %(prog_name)s --arguments '(%(complete_func)s)'
"""

    def format_completion(self, item: CompletionItem) -> str:
        return f"{item.type},{item.value}\t{item.help or ''}"


SHELLS: dict[str, type[ShellComplete]] = {"bash": _Bash, "zsh": _Zsh, "fish": _Fish}


def script_for(shell: str) -> str:
    return _completer(shell).source()


def answer(request: str) -> None:
    """Print the answer to a request such as ``zsh_complete``, or nothing: an error would garble the user's prompt."""
    shell, _, wanted = request.partition("_")
    found: list[bytes] = []

    def find() -> None:
        with suppress(Exception):
            found.append(f"{script_for(shell) if wanted == 'source' else _completer(shell).complete()}\n".encode())

    with suppress(KeyboardInterrupt):
        search = Thread(target=find, daemon=True)
        search.start()
        search.join(DEADLINE_S)
        sys.stdout.buffer.write(b"".join(found))


def _completer(shell: str) -> ShellComplete:
    return SHELLS[shell](app, {}, "worksworn", COMPLETE_VARIABLE)
