"""The user's credentials that agents do not get: code hosts' tokens, and in the sandbox the usual credential files."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from worksworn.adapters.confinement.mounts import real_path
from worksworn.adapters.confinement.user_paths import locations, user_home
from worksworn.config import Config

_HOSTS = "GH|GHE|GITHUB|GL|GLAB|GITLAB|GITEA|TEA|FORGEJO|CODEBERG|GOGS|GITEE|BITBUCKET|SRHT|SOURCEHUT|AZURE_DEVOPS|GIT"
_SECRETS = r"\w*TOKEN|PAT|PASSWORD|PASS|SECRET|(API|PRIVATE|SSH|DEPLOY)_?KEY"
_TOKEN = re.compile(
    # Copilot's variable is that agent's own login.
    rf"(?!COPILOT_)(\w+_)?({_HOSTS})_(\w+_)?({_SECRETS})(_\w+)?"
    # GitLab CI, GitHub Actions and Azure Pipelines give these to a job.
    r"|CI_(JOB_TOKEN|JOB_JWT\w*|REPOSITORY_URL|(REGISTRY|DEPLOY|DEPENDENCY_PROXY)_PASSWORD)"
    r"|ACTIONS_\w+_TOKEN|SYSTEM_ACCESSTOKEN",
    re.IGNORECASE,
)


@frozen
class _Store:
    """Where one service's credentials are kept."""

    places: str
    """The files and folders, separated by spaces, in the form that ``locations`` takes."""
    logins: str = ""
    """The variables with which an agent program is told to reach its model through this service."""
    account: str | None = None
    """The variable that chooses an account. An agent for which the user set it is meant to use this service."""

    def serves(self, environment: Mapping[str, str], own: Mapping[str, str]) -> bool:
        switches = (environment.get(name, "").lower() for name in self.logins.split())
        return self.account in own or not {"", "0", "false"}.issuperset(switches)


_STORES = (
    _Store("~/.ssh ~/.gnupg $GNUPGHOME ~/.password-store $PASSWORD_STORE_DIR ~/.local/share/keyrings"),
    _Store("~/.netrc $NETRC ~/.authinfo ~/.pgpass $PGPASSFILE ~/.vault-token ~/.terraform.d/credentials.tfrc.json"),
    _Store("~/.git-credentials ~/.config/git/credentials ~/.git-credential-cache ~/.cache/git/credential ~/.gcm"),
    _Store("~/.config/gh $GH_CONFIG_DIR ~/.config/hub ~/.config/glab-cli $GLAB_CONFIG_DIR ~/.config/tea ~/.tea"),
    _Store("~/.kube $KUBECONFIG ~/.docker/config.json $DOCKER_CONFIG/config.json ~/.config/containers/auth.json"),
    _Store("~/.pypirc ~/.gem/credentials ~/.local/share/gem/credentials"),
    _Store("~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml"),
    _Store(
        "~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_CONFIG_FILE $AWS_WEB_IDENTITY_TOKEN_FILE",
        logins="CLAUDE_CODE_USE_BEDROCK",
        account="AWS_PROFILE",
    ),
    _Store(
        "~/.config/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS",
        logins="CLAUDE_CODE_USE_VERTEX GOOGLE_GENAI_USE_VERTEXAI",
        account="GOOGLE_CLOUD_PROJECT",
    ),
    _Store("~/.azure $AZURE_CONFIG_DIR", logins="CLAUDE_CODE_USE_FOUNDRY"),
)


@frozen
class Credentials:
    """Says what to keep from a command. ``Sandbox`` applies ``sandbox_readable`` to the paths."""

    config: Config

    def tokens(self) -> set[str]:
        """Return the names of our variables that hold a code host's token, except those in ``allowed_tokens``."""
        return set(filter(_TOKEN.fullmatch, os.environ)) - set(self.config.allowed_tokens)

    def paths(self, own: Mapping[str, str] | None = None) -> Iterator[Path]:
        """Yield the files and folders that hold credentials.

        For an agent program, ``own`` has the variables that were set for it alone. It keeps the places that they name,
        and the credentials of a cloud through which it reaches its model.
        """
        environment = {**os.environ, **(own or {})}
        for store in _STORES:
            if own is None or not store.serves(environment, own):
                yield from _hidden_places(store, own or {})

    def for_checks(self) -> tuple[set[str], list[Path]]:
        """Return the tokens and the paths to keep from setup commands and checks."""
        return (self.tokens(), list(self.paths())) if self.config.hide_credentials_from_checks else (set(), [])


def _hidden_places(store: _Store, own: Mapping[str, str]) -> Iterator[Path]:
    places, home = store.places.split(), real_path(user_home(os.environ))
    named = [real_path(path) for place in places if place.startswith("$") for path in locations(place, own)]
    for found in (path for place in places for path in locations(place, os.environ)):
        if not any(path.is_relative_to(real_path(found)) for path in named):
            # A variable or a link that leads to the whole home directory must not hide every tool in it.
            yield from (path for path in (found, *_linked_files(found)) if not home.is_relative_to(real_path(path)))


def _linked_files(folder: Path) -> list[Path]:
    """Return the links in a folder. A manager of dotfiles keeps the files themselves elsewhere."""
    with suppress(OSError):
        return [entry for entry in folder.iterdir() if entry.is_symlink()]
    return []
