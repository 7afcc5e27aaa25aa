"""An account comes whole from one place, and what is stored outlasts a boot."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent import agents
from hostagent.agents import variables
from hostagent.agents.variables import ALWAYS, CERTIFICATES
from hostagent.model.errors import BadInputError
from hostagent.model.session import Spec
from hostagent.service import environment
from tests.support.user import ROOT

URL, KEY, TOKEN = "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1"}
AWS_KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}


class Places:
    """The user manager, an env file, and the verbs that store variables."""

    def __init__(self, folder):
        self.home, self.file = folder / "home", folder / "env"
        self.manager = {"HOME": str(self.home)}

    def add(self, shell=None, file=None, named=None, agent="claude"):
        spec = Spec(agent, "/", agent, inherited=environment.inherit(shell or {}, agent))
        return environment.with_variables(self.with_file(spec, file), named or {}, (), shell or {}, adding=True)

    def set(self, spec, shell=None, file=None, named=None):
        return environment.with_variables(self.with_file(spec, file), named or {}, (), shell or {})

    def with_file(self, spec, file):
        if file is None:
            return spec
        self.file.write_text("".join(f"{name}={value}\n" for name, value in file.items()))
        return spec._replace(env_file=str(self.file))

    def run(self, spec):
        whole = environment.resolve("api", spec).whole()
        return {name: value for name, value in whole.items() if not name.startswith(("HOME", "HOSTAGENT_"))}


@pytest.fixture
def places(tmp_path, monkeypatch):
    made = Places(tmp_path)
    monkeypatch.setattr(environment, "_own", lambda: made.manager)
    return made


@pytest.mark.parametrize(
    ("shell", "file", "named", "seen"),
    [
        ({URL: "u", TOKEN: "t"}, {KEY: "k"}, {}, {KEY: "k"}),
        ({URL: "u", TOKEN: "t"}, None, {KEY: "k"}, {KEY: "k"}),
        ({URL: "u", KEY: "t"}, None, {KEY: "k"}, {KEY: "k"}),
        ({KEY: "k"}, None, {URL: "other"}, {URL: "other"}),
        ({URL: "u", KEY: "k"}, None, {KEY: "k"}, {URL: "u", KEY: "k"}),
        ({URL: "u", KEY: "k", TOKEN: "t"}, None, {KEY: "k", URL: "other"}, {URL: "other", KEY: "k"}),
        ({URL: "u", TOKEN: "t"}, None, {URL: "u", KEY: "k"}, {URL: "u", KEY: "k"}),
        ({}, {KEY: "old"}, {KEY: "k"}, {KEY: "k"}),
        ({}, {URL: "u", TOKEN: "t"}, {URL: "other", KEY: "k"}, {URL: "other", KEY: "k"}),
        ({URL: "u", "ANTHROPIC_CUSTOM_HEADERS": "h"}, {KEY: "k"}, {}, {KEY: "k"}),
        ({KEY: "k"}, {"HTTPS_PROXY": "p", "AWS_REGION": "r"}, {}, {KEY: "k", "HTTPS_PROXY": "p", "AWS_REGION": "r"}),
        (BEDROCK | AWS_KEYS, {"AWS_REGION": "r"}, {}, BEDROCK | AWS_KEYS | {"AWS_REGION": "r"}),
        (BEDROCK | AWS_KEYS | {"AWS_REGION": "r"}, {"AWS_PROFILE": "p"}, {}, BEDROCK | {"AWS_PROFILE": "p"}),
        (BEDROCK | {"AWS_REGION": "r"}, AWS_KEYS, {}, BEDROCK | AWS_KEYS | {"AWS_REGION": "r"}),
        (AWS_KEYS, BEDROCK, {}, BEDROCK | AWS_KEYS),
        (AWS_KEYS, None, BEDROCK, BEDROCK | AWS_KEYS),
        (AWS_KEYS | {KEY: "k"}, None, {}, {KEY: "k"}),
        (AWS_KEYS | {"CLAUDE_CODE_USE_BEDROCK": "0"}, None, {}, {"CLAUDE_CODE_USE_BEDROCK": "0"}),
        (AWS_KEYS | BEDROCK, {KEY: "k"}, {}, {KEY: "k"}),
        ({"https_proxy": "p", "no_proxy": "n"}, {"HTTPS_PROXY": "q"}, {}, {"HTTPS_PROXY": "q"}),
    ],
)
def test_an_account_comes_whole_from_the_last_place_and_nothing_else_is_stored(places, shell, file, named, seen):
    spec = places.add(shell, file, named)
    assert places.run(spec) == seen
    assert spec.inherited.items() <= seen.items()
    assert places.set(spec, shell) == places.set(spec, {URL: "elsewhere"}, named=named) == spec


@pytest.mark.parametrize(
    ("agent", "shell"),
    [
        ("claude", BEDROCK | {"AWS_PROFILE": "x", "AWS_REGION": "y", "HTTPS_PROXY": "p", "NO_PROXY": "n"}),
        ("claude", {"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "r", "GOOGLE_APPLICATION_CREDENTIALS": "/f"}),
        ("gemini", {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_CLOUD_LOCATION": "l"}),
        ("codex", {"OPENAI_API_KEY": "k", "OPENAI_PROJECT": "p", "https_proxy": "p", "SSL_CERT_FILE": "/ca"}),
    ],
)
def test_what_selects_a_cloud_or_a_proxy_is_stored_and_the_managers_is_ignored(places, agent, shell):
    places.manager |= {"http_proxy": "the manager's"} if any("PROXY" in x.upper() for x in shell) else {}
    places.manager |= AWS_KEYS if "AWS_PROFILE" in shell else {}
    assert places.run(places.add(shell, agent=agent)) == shell


def test_each_provider_is_an_account_of_its_own(places):
    shell = {"OPENAI_API_KEY": "o", "OPENAI_BASE_URL": "u", KEY: "old", URL: "gateway"}
    spec = places.add(shell, {KEY: "k"}, agent="opencode")
    assert places.run(spec) == {"OPENAI_API_KEY": "o", "OPENAI_BASE_URL": "u", KEY: "k"}


def test_a_headless_agents_account_is_whole_too(places):
    places.manager[KEY] = "the manager's"
    assert places.run(Spec("command", "/", "/opt/claude", ("-p",), {URL: "u"})) == {URL: "u"}


@pytest.mark.parametrize(
    ("file", "named"),
    [({URL: "u"}, {KEY: "k"}), ({KEY: "k"}, {URL: "u"}), ({URL: "u", KEY: "old"}, {KEY: "k"})],
)
def test_an_account_that_is_split_between_the_env_file_and_the_option_is_refused(places, file, named):
    with pytest.raises(BadInputError, match=r"its account is split: ANTHROPIC_.* in the env file, but ANTHROPIC_"):
        places.run(places.add({}, file, named))


@pytest.mark.parametrize("through_option", [False, True])
@pytest.mark.parametrize(
    ("shell", "named", "seen"),
    [
        ({KEY: "new"}, {KEY: "new"}, {URL: "u", KEY: "new"}),
        ({URL: "u", KEY: "old"}, {KEY: "new"}, {URL: "u", KEY: "new"}),
        ({URL: "other"}, {KEY: "new"}, {URL: "u", KEY: "new"}),
        ({TOKEN: "new", KEY: "unrelated"}, {TOKEN: "new"}, {URL: "u", TOKEN: "new"}),
        ({URL: "other", KEY: "new"}, {KEY: "new"}, {URL: "other", KEY: "new"}),
        ({URL: "other", KEY: "new"}, {URL: "other"}, {URL: "other", KEY: "new"}),
        ({}, {URL: "other", TOKEN: "new"}, {URL: "other", TOKEN: "new"}),
    ],
)
def test_a_rotated_key_keeps_its_url_and_the_old_one_is_erased(places, through_option, shell, named, seen):
    old = {URL: "u", KEY: "old"}
    spec = places.set(places.add(named=old) if through_option else places.add(old), shell, named=named)
    assert places.run(spec) == seen
    assert "old" not in repr(spec)


def test_a_new_url_alone_does_not_get_the_stored_key(places):
    with pytest.raises(BadInputError, match=f"the stored {KEY} would go to another place"):
        places.set(places.add({URL: "u", KEY: "k"}), named={URL: "other"})


def test_a_new_url_that_is_given_with_the_stored_key_gets_it(places):
    spec = places.set(places.add(named={URL: "u", KEY: "k"}), named={URL: "other", KEY: "k"})
    assert places.run(spec) == {URL: "other", KEY: "k"}


def test_a_key_that_moves_to_an_env_file_is_erased(places):
    assert places.set(places.add({KEY: "old"}), file={KEY: "new"}).variables == []


def test_a_key_that_was_rotated_beside_the_old_one_keeps_its_url(places):
    spec = Spec("claude", "/", "claude", inherited={URL: "u", KEY: "old"}, env={KEY: "new"})
    assert places.run(spec) == {URL: "u", KEY: "new"}


def test_whatever_the_places_hold_a_run_sees_the_account_of_one(places):
    names = st.sets(st.sampled_from([URL, KEY, TOKEN, "CLAUDE_CODE_USE_BEDROCK"]))

    @given(st.tuples(names, names, names, names))
    def check(held):
        manager, shell, file, named = (dict.fromkeys(x, f"place-{number}") for number, x in enumerate(held))
        places.manager = {"HOME": str(places.home), **manager}
        try:
            assert places.run(places.add(shell, file, named)) == (named or file or shell or manager)
        except BadInputError:
            assert named and file.keys() - named.keys()

    check()


def test_the_accounts_digest_changes_with_the_key_the_cloud_and_the_home_only():
    def digest(**env):
        return environment.account_id(Spec("claude", "/", "claude"), {"HOME": "/h", KEY: "secret", **env})

    assert digest() == digest(HTTPS_PROXY="p", AWS_PROFILE="unused", ANTHROPIC_MODEL="m")
    others = [{KEY: "other"}, {URL: "u"}, {"CLAUDE_CONFIG_DIR": "/c"}, BEDROCK, BEDROCK | {"AWS_PROFILE": "p"}]
    assert len({digest(), *(digest(**env) for env in others)}) == 6


@pytest.mark.parametrize("links", ["run/fnm_multishells", "home/.local/state/fnm_multishells", "run"])
def test_a_passing_link_is_stored_as_what_it_leads_to(places, tmp_path, monkeypatch, links):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    node, link, default = places.home / "fnm/v24", tmp_path / links / "1_2", places.home / "current"
    (node / "bin").mkdir(parents=True)
    (node / "bin/claude").symlink_to("/bin/sh")
    link.parent.mkdir(parents=True)
    link.symlink_to(node)
    default.symlink_to(node)
    path = {"PATH": f"{link}/bin:{default}/bin::bin"}
    lasting = {"PATH": f"{node}/bin:{default}/bin::bin"}
    spec = environment.durable(Spec("claude", "/", f"{link}/bin/claude", inherited=path, env=path))
    assert spec == environment.durable(spec) == Spec("claude", "/", f"{node}/bin/claude", (), lasting, lasting)


def test_a_program_that_is_itself_a_passing_link_is_still_found(places, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    for folder, target in ((places.home, "/bin/sh"), (tmp_path / "run", places.home / "claude")):
        folder.mkdir()
        (folder / "claude").symlink_to(target)
    spec = environment.durable(Spec("claude", "/", "claude", inherited={"PATH": f"{tmp_path}/run"}))
    assert spec == environment.durable(spec)
    assert spec.inherited == {"PATH": f"{tmp_path}/run:{places.home}"}


def test_what_the_shims_of_asdf_and_mise_need_is_stored():
    needed = dict.fromkeys(
        ["ASDF_DIR", "ASDF_DATA_DIR", "ASDF_NODEJS_VERSION", "MISE_DATA_DIR", "MISE_NODE_VERSION"], "x"
    )
    assert environment.inherit(needed | {"MISE_GITHUB_TOKEN": "secret"}, None) == needed


def test_the_manual_lists_what_is_stored():
    tables = (ROOT / "docs/environment.md").read_text().partition("## Variables that `add` stores")[2]
    listed = {name for row in re.findall(r"(?m)^\|[^|]*(\|.*)", tables) for name in re.findall("`(.*?)`", row)}
    named = [variables.of(agents.agent(name)) for name in agents.AGENTS]
    groups = [group.patterns for agent in named for group in agent.groups]
    assert listed == set().union(ALWAYS, CERTIFICATES, *groups, *(agent.settings for agent in named))
