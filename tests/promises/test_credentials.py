"""Agents get no code host's token, and in the sandbox none of the usual credential files. All of these are dummies."""

import json
import sys

import pytest

from tests.sandbox.install import put_on_path
from tests.sandbox.test_confinement import SandboxFixture
from tests.support import commit, refused, write
from worksworn.adapters.confinement.credentials import Credentials
from worksworn.config import Config, load_config

TOKENS = (
    *("GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_PAT", "FORGEJO_TOKEN"),
    *("GITHUB_PERSONAL_ACCESS_TOKEN", "HOMEBREW_GITHUB_API_TOKEN", "GITLAB_PRIVATE_TOKEN", "GITEA_SERVER_TOKEN"),
    *("BITBUCKET_APP_PASSWORD", "AZURE_DEVOPS_EXT_PAT", "CI_JOB_TOKEN", "GH_TOKEN_WORK", "github_token"),
)
OTHERS = ("ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "COPILOT_GITHUB_TOKEN", "GH_HOST", "GITHUB_PATH", "GIT_ASKPASS")
FILES = (".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".git-credentials", ".netrc")
CLOUD = (".config/gcloud/application_default_credentials.json", ".azure/msal_token_cache.json")
SEEN = "echo seen: $(env | sed -n 's/=dummy$//p' | sort)."


@pytest.fixture
def user_home(tmp_path, monkeypatch):
    """Return a home directory with credentials, each of which holds its own name."""
    put_on_path(monkeypatch)
    home = tmp_path / "user"
    write(home, {name: f"{name}\n" for name in (*FILES, *CLOUD, ".config/other/settings")})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return home


@pytest.fixture
def readable(tmp_path, user_home):
    """Return a function that lists which of the named files an agent can read in the sandbox."""
    sandboxed = SandboxFixture(tmp_path)

    def read(*names, own=None, **settings):
        sandboxed.settings = settings
        secret = Credentials(Config()).paths(own or {})
        return sandboxed.output_of(f"cd; cat {' '.join(names)} 2>/dev/null || true", secret=secret).split()

    return read


def seen_by_each_role_and_the_check(cli, command, config="", sandbox="off", agent=""):
    script = {"plan": {"Work": []}, "Work": f"{command}; touch work"}
    cli.script({**script, "before planner": command, "before final-check": command}, config, sandbox)
    with (cli.home / "config.toml").open("a") as file:
        file.write(agent)
    task = cli("run", "Work", "--check", command, "--yes")
    outputs = [*(cli.text("transcript", session["id"]) for session in task["sessions"]), task["checks"][0]["output"]]
    return [set(output.rpartition("seen:")[2].splitlines()[0].removesuffix(".").split()) for output in outputs]


def test_no_role_gets_a_token_and_setup_and_checks_keep_them(cli, project):
    commit(project, {"worksworn.toml": """setup = ['test "$GH_TOKEN" = dummy']"""})
    cli.env = dict.fromkeys((*TOKENS, *OTHERS), "dummy")
    assert seen_by_each_role_and_the_check(cli, SEEN) == [*[set(OTHERS)] * 3, set(cli.env)]


def test_named_tokens_and_the_agents_own_pass_and_checks_can_lose_the_rest(cli):
    cli.env = dict.fromkeys(TOKENS, "dummy")
    config = 'allowed_tokens = ["GITEA_TOKEN"]\nhide_credentials_from_checks = true'
    seen = seen_by_each_role_and_the_check(cli, SEEN, config, agent='env = {GH_TOKEN = "dummy"}')
    assert seen == [*[{"GITEA_TOKEN", "GH_TOKEN"}] * 3, {"GITEA_TOKEN"}]


def test_the_agent_that_doctor_starts_gets_no_token(cli):
    cli.env = {"GH_TOKEN": "dummy", "OPENAI_API_KEY": "dummy"}
    agent = f'[agents.probe]\nkind = "acp"\ncommand = {json.dumps(["sh", "-c", f"{SEEN} >&2"])}'
    write(cli.home, {"config.toml": f'sandbox = "off"\n{agent}'})
    assert "seen: OPENAI_API_KEY." in cli.text("doctor", "--json", code=1)


def test_a_value_in_allowed_tokens_is_refused_without_being_repeated(tmp_path):
    write(tmp_path, {"config.toml": 'allowed_tokens = ["GH_TOKEN=dummy"]'})
    assert "dummy" not in refused("invalid_config", load_config, tmp_path / "config.toml")


@pytest.mark.full
@pytest.mark.parametrize("from_checks", [False, True])
def test_in_the_sandbox_no_role_reads_a_credential_file(cli, user_home, from_checks):
    config = f'sandbox_readable = ["~/.netrc"]\nhide_credentials_from_checks = {json.dumps(from_checks)}'
    command = f"echo seen: $(cd; cat {' '.join(FILES)} 2>/dev/null)."
    seen = seen_by_each_role_and_the_check(cli, command, config, "required")
    assert seen == [*[{".netrc"}] * 3, {".netrc"} if from_checks else set(FILES)]


@pytest.mark.full
def test_credentials_are_hidden_wherever_variables_and_links_put_them(readable, user_home, monkeypatch):
    moved = ("xdg/gh/hosts.yml", "glab/config.yml", "keys/aws", "kube/a", "kube/b", "dotfiles/key", "dotfiles/gpg/key")
    write(user_home, dict.fromkeys(moved, "moved\n"))
    (user_home / ".ssh/linked").symlink_to("../dotfiles/key")
    (user_home / ".gnupg").symlink_to("dotfiles/gpg")
    variables = {"XDG_CONFIG_HOME": "xdg", "GLAB_CONFIG_DIR": "glab", "AWS_SHARED_CREDENTIALS_FILE": "keys/aws"}
    for name, path in {**variables, "KUBECONFIG": f"kube/a:{user_home}/kube/b", "GH_CONFIG_DIR": ""}.items():
        monkeypatch.setenv(name, f"{user_home}/{path}")
    assert readable(*moved, *FILES, *CLOUD, ".config/other/settings") == [".config/other/settings"]
    assert readable(".ssh/linked", sandbox_readable=("~/.ssh",)) == ["moved"]
    assert readable(".ssh/linked", FILES[0], sandbox_readable=("~/.ssh/linked",)) == ["moved"]


@pytest.mark.full
def test_a_writable_home_directory_does_not_show_them_but_a_writable_credential_folder_does(readable):
    assert readable(*FILES, sandbox_writable=("~", "~/.aws")) == [".aws/credentials"]


@pytest.mark.full
def test_sandbox_readable_cannot_show_worksworns_home(readable, tmp_path):
    brief = str(tmp_path / "state/home/agents/s2/brief")
    assert readable(brief, sandbox_readable=(brief, str(tmp_path))) == []


@pytest.mark.full
def test_an_agent_keeps_the_cloud_credentials_that_are_its_login(readable, user_home, monkeypatch):
    everything = (*FILES, *CLOUD)
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert readable(*everything, own={"CLAUDE_CODE_USE_BEDROCK": "0"}) == []
    assert readable(*everything, own={"AWS_PROFILE": "models"}) == [".aws/credentials"]
    assert readable(*everything, own={"GOOGLE_APPLICATION_CREDENTIALS": str(user_home / CLOUD[0])}) == [CLOUD[0]]
    monkeypatch.setenv("CLAUDE_CODE_USE_VERTEX", "1")
    assert readable(*everything) == [CLOUD[0]]


@pytest.mark.full
def test_bedrock_may_be_chosen_in_claudes_own_settings(cli, user_home):
    write(user_home, {".claude/settings.json": '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}'})
    cli.env = {"CLAUDE_CONFIG_DIR": str(user_home / ".claude")}
    command = [sys.executable, "-c", f"import os; os.system('cd; echo seen: $(cat {' '.join(FILES)} 2>&-). >&2')"]
    agent = f'[agents.probe]\nkind = "acp"\npreset = "claude"\ncommand = {json.dumps(command)}'
    write(cli.home, {"config.toml": f'sandbox = "required"\n{agent}'})
    assert "seen: .aws/credentials." in cli.text("doctor", "--json", code=1)
