"""The parsers that all agents share."""

import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent import agents
from hostagent.agents.common import arguments, failures, resets
from hostagent.agents.common.base import take_option
from hostagent.model.errors import BadInputError
from hostagent.model.prompts import Receipt
from hostagent.policy import prompt_text, turns

NOW = datetime(2027, 1, 2, 16, 30, tzinfo=UTC).timestamp()
every_agent = pytest.mark.parametrize("agent", [*map(agents.agent, agents.AGENTS)], ids=agents.AGENTS)


def utc(*fields):
    return datetime(*fields, 59, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("You've hit your session limit · resets 6pm (UTC)", utc(2027, 1, 2, 18, 0)),
        ("resets 3:15pm (UTC)", utc(2027, 1, 3, 15, 15)),
        ("resets 12am (Europe/Berlin)", utc(2027, 1, 2, 23, 0)),
        ("resets Jan 5, 9am (America/New_York)", utc(2027, 1, 5, 14, 0)),
        ("Try again at Jan 5th, 2027 10:54\u202fAM (UTC).", utc(2027, 1, 5, 10, 54)),
        ("You've hit your weekly limit · resets Mon 12:00am (UTC)", utc(2027, 1, 4, 0, 0)),
        ("resets Saturday at 5pm UTC", utc(2027, 1, 2, 17, 0)),
        ("resets on Sat, 4pm (UTC)", utc(2027, 1, 9, 16, 0)),
        ("resets Tue, Jan 12 at 9:30 AM GMT.", utc(2027, 1, 12, 9, 30)),
        ("Try again later. It resets tomorrow at 6pm (UTC)", utc(2027, 1, 3, 18, 0)),
        ("resets Feb 1 (UTC)", utc(2027, 2, 1, 0, 0)),
        ("resets monthly", None),
        ("Please try again in 2 hours and 5 minutes.", NOW + 7500),
        ("Your quota will reset after 1h2m3s.", NOW + 3723),
        ("Please retry in 34.5s", NOW + 34.5),
        ("The usage limit has been reached", None),
        ("resets 25:61", None),
        ("resets 6pm (Nowhere/Town)", None),
        ("resets 6pm (Europe)", None),
        ("resets Feb 30, 6pm", None),
    ],
)
def test_a_reset_time_is_read(message, expected):
    assert resets.parse(message, NOW) == expected


WORDS = "resets try again in at after 0 7 99 1.5 . : pm am h s Feb 29 Mon today , (UTC) (/) (..)"


@given(st.lists(st.sampled_from(WORDS.split())))
def test_any_words_give_no_reset_or_one_that_is_not_long_past(words):
    found = resets.parse(" ".join(words), NOW)
    assert found is None or found >= NOW - 86400


@given(st.text() | st.text().map(lambda x: f'{{"error": {{"message": "{x}"}}}}' * 9))
def test_an_error_is_one_short_printable_line(message):
    line = failures.one_line(message)
    assert len(line) <= 160 and line.isprintable()


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("claude", "--model opus --add-dir a b --dangerously-skip-permissions"),
        ("claude", "--agent doctor"),
        ("codex", "-p work -c model=o3 --search -s workspace-write"),
        ("copilot", "--yolo --allow-tool shell write --model=auto"),
        ("opencode", "-m a/b --auto --port 4096"),
        ("gemini", "-y -e one two -m pro"),
    ],
)
def test_arguments_that_suit_every_run_are_accepted(name, args):
    assert arguments.is_interactive(agents.agent(name), args.split())
    arguments.check(agents.agent(name), args.split())


@pytest.mark.parametrize(
    ("name", "args", "hint"),
    [
        ("claude", "--verbose hello", "--prompt"),
        ("claude", "--resume=abc", "--conversation"),
        ("claude", "--bg", "as a command"),
        ("claude", "--bare", "leave --bare out"),
        ("codex", "--search resume --last", "--conversation"),
        ("codex", "exec hello", "as a command"),
        ("codex", "-- -x", "--prompt"),
        ("copilot", "-i hello", "--prompt"),
        ("opencode", "-c", "--conversation"),
        ("opencode", "--pure", "leave --pure out"),
        ("gemini", "-y hello", "--prompt"),
        ("gemini", "-p hello", "as a command"),
    ],
)
def test_other_arguments_are_refused_with_the_alternative(name, args, hint):
    with pytest.raises(BadInputError) as refusal:
        arguments.check(agents.agent(name), args.split())
    assert hint in refusal.value.hint


@every_agent
@given(data=st.data())
def test_no_switch_hides_a_prompt(agent, data):
    switches = data.draw(st.lists(st.sampled_from(agent.options.switches), max_size=3))
    with pytest.raises(BadInputError):
        arguments.check(agent, [*switches, "fix the tests"])


def test_an_option_is_taken_in_either_form():
    assert take_option(["-c", "a=1", "-x", "--config=b=2"], "-c", "--config") == (["a=1", "b=2"], ["-x"])


def test_a_prompt_as_people_save_it_reads_like_a_clean_one():
    saved, clean = (prompt_text.accept(x, Receipt("send")) for x in (b"\xef\xbb\xbfa\r\nb\r\n", b"a\nb\n"))
    assert (saved.text, saved.digest) == (clean.text, clean.digest)


@pytest.mark.parametrize(
    "data",
    [b"", b" \n", "\u200b".encode(), b"\xff", b"x" * (prompt_text.LARGEST_PROMPT + 1)],
    ids=lambda x: repr(x[:5]),
)
def test_a_prompt_that_cannot_be_sent_is_refused(data):
    with pytest.raises(BadInputError):
        prompt_text.accept(data, Receipt("send"))


AWKWARD = st.lists(
    st.sampled_from([*"/!\\ \n\t\r\x03\x7f\x9b\u200b\u200d\ufeff\u2028é👩", "\x1b[201~", "exit", ":q", "clear"])
    | st.text(max_size=3)
).map("".join)


@every_agent
@given(prompt=AWKWARD)
def test_what_is_pasted_holds_no_key_and_no_command(agent, prompt):
    pasted = agent.as_text(prompt_text.inert(prompt))
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", pasted)
    trimmed = re.sub("[\u200b\u200d\ufeff]", "", pasted).strip()
    assert not trimmed.startswith(("/", "!")) and trimmed not in ("exit", ":q")
    assert pasted.endswith(" ")


@given(AWKWARD)
def test_a_fingerprint_survives_what_agents_do_to_a_prompt(prompt):
    reported = prompt.replace("\t", "    ").replace("\u200b", "").replace("@", " @").strip()
    assert prompt_text.fingerprint(reported) == prompt_text.fingerprint(f" {prompt} ")


def test_a_fingerprint_tells_prompts_apart_but_not_the_files_that_a_name_matches():
    assert prompt_text.fingerprint("read @notes now") == prompt_text.fingerprint("read @docs/notes.txt now")
    assert prompt_text.fingerprint("read @notes now") != prompt_text.fingerprint("read @notes later")


@pytest.mark.parametrize(
    ("ancestors", "believed", "speaker"),
    [
        ([(30, "sh"), (10, "claude")], None, 10),
        ([(20, "MainThread"), (10, "MainThread")], None, 20),
        ([(21, "MainThread"), (10, "MainThread")], 20, 21),
        ([(40, "claude"), (30, "bash"), (10, "claude")], 10, None),
    ],
)
def test_only_the_top_level_agent_or_its_replacement_speaks(ancestors, believed, speaker):
    assert turns.speaker(ancestors, believed) == speaker
