"""The sessions file, and what a declaration means for a session."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent.cli import verbs
from hostagent.config import options, sessions_file
from hostagent.model.errors import FileProblemsError
from hostagent.model.leases import Lease
from hostagent.model.record import Record
from hostagent.model.session import Session, Spec
from hostagent.service import apply, export
from tests.support.user import ROOT

NAMES = st.one_of(
    st.sampled_from(["no", "010", "null", "1e3", "x-y", "-"]),
    st.from_regex(r"[\w-]{1,5}", fullmatch=True).filter(str.isascii),
)
WORDS = st.lists(st.one_of(st.sampled_from(["", "~", "null", "! a", "$x"]), st.text(max_size=6)), max_size=3).map(tuple)
PROGRAMS = [
    ("claude", "claude"),
    ("claude", "/opt/claude"),
    ("command", "make"),
    ("command", "claude"),
    ("shell", "zsh"),
]


@st.composite
def specs(draw):
    backend, program = draw(st.sampled_from(PROGRAMS))
    return Spec(
        backend,
        draw(st.sampled_from(["/", "/srv/a b", "/é: #"])),
        program,
        draw(st.just(("-l",)) | WORDS),
        {"PATH": "/stored"},
        dict.fromkeys(draw(st.sets(st.sampled_from(["NO", "null", "KEY"]))), "hunter2"),
        draw(st.sampled_from([None, "/off"])),
        draw(st.sampled_from(["on-failure", "on-abnormal", "always", "no"])),
        draw(st.booleans()),
        draw(st.booleans()),
        draw(st.none() | NAMES),
        draw(st.none() | st.integers(2**23, 2**45)),
        draw(st.none() | st.integers(1, 800)),
        draw(
            st.none()
            | st.from_regex(r"[1-9][0-9]{0,2}(\.[0-9])?(ms|s|m|h|d)", fullmatch=True).map(
                options.OPTIONS["park_after"].parse
            )
        ),
    )


def read(text):
    return sessions_file.read("f", text.encode(), "/folder")


def problems(text):
    with pytest.raises(FileProblemsError) as refused:
        read(text)
    return refused.value.problems


@given(NAMES, specs(), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_an_export_holds_no_value_and_declares_the_same_session(name, spec, newline, mark):
    text = export.write([Record(Session(1, name), spec)])
    assert "hunter2" not in text
    (declared,) = read(mark + text.replace("\n", newline))
    assert (declared.name, apply.wanted(declared, spec, "/home", {"KEY": "another"})) == (name, spec)


def test_it_has_a_key_for_each_option_of_add_and_the_manual_has_them_all():
    flags = {x.option_strings[0 if x.nargs == 0 else -1] for x in verbs.parser("add")._actions if x.option_strings}
    defining = flags - {"-h", "--if-absent", "--no-wait", "--timeout", "--json", "--profile", "--reply", "--report-to"}
    assert {x[2:].replace("-", "_") for x in defining} | {"args", "command", "schedules"} == set(sessions_file.KEYS)
    manual = (ROOT / "docs/sessions-file.md").read_text()
    listed = {key for row in re.findall(r"(?m)^\| (`.*?) \|", manual) for key in re.findall(r"`(\w+)`", row)}
    assert listed >= set(sessions_file.KEYS)
    assert all(read(example) for example in re.findall(r"(?s)```yaml\n(.*?)```", manual))


def test_values_are_read_as_people_and_programs_write_them():
    (declared,) = read(
        """sessions:
          a:
            Command: python3 -m 'my app'
            directory: ../srv
            env-file: .env
            env: [A=b=c, EMPTY=, PASSED]
            restart: false
            memory_max: off
            lease: 010
            ttl: 1h
        """
    )
    assert declared.words == ["python3", "-m", "my app"]
    assert declared.settings == {"directory": "/srv", "env_file": "/folder/.env", "restart": "no", "memory_max": None}
    assert (declared.env, declared.lease) == ({"A": "b=c", "EMPTY": "", "PASSED": None}, Lease("010", ttl=3600))


def test_every_mistake_has_its_line_and_key_and_no_secret():
    said = problems(
        """sessions:
          a b:
          c:
            agent: vi
            command: make && make test
            dirctory: /srv
            ttl: 1h
            env: [sk-hunter2]
          d: {args: [x], env: {KEY=hunter2: }}
          c:
        """
    )
    assert sorted((int(x.split(":")[1]), x.split(": ")[1].removeprefix("sessions.")) for x in said) == [
        (2, "a b"),
        (4, "c.agent"),
        (5, "c.command"),
        (6, "c.dirctory"),
        (7, "c.ttl"),
        (8, "c.env"),
        (9, "d.args"),
        (9, "d.env"),
        (10, "c"),
    ]
    assert "hunter2" not in "".join(said)


@pytest.mark.parametrize("text", ["", "# emptied\n", "x-a: 1"])
def test_a_file_without_the_key_is_not_taken_for_one_that_declares_nothing(text):
    assert "no key `sessions`" in problems(text)[0]


def test_a_number_in_a_prompt_is_not_lost_as_a_comment():
    assert problems("sessions:\n  a:\n    prompt: Révise PR #546\n") == [
        "f:3: sessions.a.prompt: the # would begin a comment; put the text in quotes"
    ]
    found = read("sessions:\n  a: {prompt: 'PR #546'} #1\n  b:\n    prompt: Go # 2 times\n")
    assert [x.prompt for x in found] == ["PR #546", "Go"]


def test_too_many_sessions_are_refused():
    assert problems("sessions:\n" + "".join(f" s{n}:\n" for n in range(1001))) == [
        "f: it declares more than 1000 sessions"
    ]
