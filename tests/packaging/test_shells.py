"""The man page and the completions, as the deb installs them, in real shells on a terminal."""

import re

import pytest

from hostagent.cli import verbs
from tests.packaging import builds
from tests.packaging.hosts import TOOLS, need
from tests.support import box as boxes
from tests.support.installed import Dev
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

STARTUP = {
    ".bashrc": "PS1='ready> '; . /usr/share/bash-completion/bash_completion",
    ".zshrc": "PROMPT='ready> '; bindkey -e; autoload -U compinit; compinit -u",
    ".config/fish/config.fish": "function fish_prompt; echo 'ready> '; end; set fish_autosuggestion_enabled 0",
    ".ssh/config": "Host buildbox",
    "sessions.yaml": "",
    "project/file": "",
    "promises": "",
}
# What is typed before Tab, and what Tab adds.
COMPLETIONS = {
    "expl": "ain",
    "stop alpha beta al": "pha",
    "ls --state=work": "ing",
    "attach al": "pha",
    "stop --yes alpha be": "ta",
    "send --timeout 5m al": "pha",
    "ls --needs": "-me",
    "ls --state blo": "cked",
    "add new --restart alw": "ays",
    "add new --agent=cla": "ude",
    "add new -C pro": "ject",
    "add al": "",
    "add new -- sha256s": "um",
    "apply sess": "ions.yaml",
    "setup --user nob": "ody",
    "lease rel": "ease",
    "lease done pr": "-546",
    "lease take key --session be": "ta",
    "-H buildb": "ox",
    "-H other,buildb": "ox",
    "-H buildbox expl": "ain",
    "-H buildbox attach al": "",
}


@pytest.fixture(scope="module")
def dev():
    need(boxes.unavailable(), builds.unavailable())
    with boxes.Box(packages=TOOLS) as box:
        builds.install_deb(box)
        user = Dev(box)
        user.set_up()
        for path, text in STARTUP.items():
            user.write(f"{user.home}/{path}", f"{text}\n")
        user.cli("add", "alpha", "--lease", "pr-546", "--", "sleep", "infinity")
        user.cli("add", "beta", "--", "sleep", "infinity")
        yield user


def test_the_man_page_has_every_verb_with_its_options_and_examples(dev):
    shown = dev.run("man", "--warnings", "hostagent", env={"MANWIDTH": "200"})
    assert not shown.stderr
    for name in verbs.VERBS:
        section = re.search(rf"(?ms)^   {name}$(.*?)^(?:   )?\w", shown.stdout)[1]
        assert all(flag in section for flag in re.findall(r"(?m)^  (--[a-z-]+)", verbs.parser(name).format_help()))
        assert all(example.strip() in section for example in verbs.load(name).examples.splitlines())


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_tab_completes_verbs_options_and_names(dev, shell):
    dev.cli("add", shell, "--", shell)
    until(lambda: "ready>" in dev.screen(shell), "a prompt")
    completed = {}
    for number, typed in enumerate(COMPLETIONS):
        dev.type(shell, f"\x15hostagent {typed}\t", enter=False)
        # A shell takes keys in order, so once this mark shows, Tab has done all that it will.
        dev.type(shell, f"%{number}%", enter=False)
        line = re.compile(rf"ready> hostagent (.*?)[ /,]?%{number}%")
        completed[typed] = until(lambda line=line: line.search(dev.screen(shell)), lambda: dev.screen(shell))[1]
    assert completed == {typed: typed + added for typed, added in COMPLETIONS.items()}
