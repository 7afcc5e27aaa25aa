"""What discover makes of a command line. Nothing here looks at a process."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent import agents
from hostagent.agents.common import arguments
from hostagent.model import values
from hostagent.service import discover, outsiders


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("claude --verbose", ("claude", ["claude", "--verbose"])),
        ("/usr/bin/node --max-old-space-size=8000 /lib/gemini.js -y", ("gemini", ["/lib/gemini.js", "-y"])),
        ("/lib/bin/.opencode", ("opencode", ["/lib/bin/.opencode"])),
        ("vim claude", None),
        ("node server.js codex", None),
        ("node", None),
        ("", None),
    ],
)
def test_an_agent_is_known_by_its_program_or_its_script(line, found):
    assert outsiders.recognise(line.split(), agents.AGENTS) == found


@pytest.mark.parametrize(
    ("agent", "line", "kept"),
    [
        ("claude", "-c --model=opus fix --add-dir a b -- -x", "--model=opus --add-dir a b"),
        ("codex", "resume 0199 -c a=b --yolo fix", "-c a=b --yolo"),
        ("gemini", "-i fix --resume latest -y", "-y"),
    ],
)
def test_flags_are_kept_and_prompts_and_resume_options_are_not(agent, line, kept):
    assert discover.kept_flags(agents.agent(agent), line.split()) == kept.split()


@given(st.sampled_from(agents.AGENTS), st.data())
def test_add_accepts_whatever_is_kept(name, data):
    agent = agents.agent(name)
    words = st.sampled_from([*(word for kind in agent.options for word in kind), "--model", "--", "x", "- a b"])
    given_words = data.draw(st.lists(words, max_size=6))
    kept = discover.kept_flags(agent, given_words)
    assert set(kept) <= set(given_words)
    arguments.check(agent, kept)


@given(st.text(max_size=80), st.integers(0, 3))
def test_a_proposed_name_is_valid_free_and_no_option(directory, others):
    taken = []
    for _ in range(others + 1):
        name = values.name(discover.free_name(directory, "claude", taken))
        assert name not in taken
        assert not name.startswith("-")
        taken.append(name)
