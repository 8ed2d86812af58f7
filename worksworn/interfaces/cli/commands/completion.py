"""The ``completion`` command."""

from click import Choice, argument, command

from worksworn.interfaces.cli.context import print_json
from worksworn.interfaces.cli.options import json_flag
from worksworn.interfaces.cli.shell_completion import SHELLS, script_for


@command
@argument("shell", type=Choice(list(SHELLS)), metavar="SHELL")
@json_flag
def completion(shell: str, as_json: bool) -> None:
    """Print the script that makes Tab complete commands, options and ids.

    SHELL is bash, zsh or fish. Tab then offers the ids in this repository that fit the command, with their titles.

    To load it, put `eval "$(worksworn completion bash)"` in ~/.bashrc, or `eval "$(worksworn completion zsh)"` in
    ~/.zshrc after compinit. For fish, put `worksworn completion fish | source` in ~/.config/fish/config.fish.

    \b
    Example:
      worksworn completion bash > ~/.local/share/bash-completion/completions/worksworn
    """
    script = script_for(shell)
    print_json({"shell": shell, "script": script}) if as_json else print(script, end="")
