"""Files of NAME=VALUE lines."""

import contextlib
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent.config import env_file
from hostagent.model.errors import BadInputError, FileProblemsError

NAMES = st.from_regex(r"[A-Za-z_][A-Za-z0-9_]{0,6}", fullmatch=True)
GAP = st.sampled_from(["", " ", "\t", "  "])


@st.composite
def assignments(draw):
    """A value, and one way to write it."""
    value = draw(st.text(" \t\n#'\"\\$`=aé", max_size=10))
    spellings = ['"' + "".join("\\" + c if c in '"\\$`' else c for c in value) + '"']
    if "'" not in value:
        spellings.append(f"'{value}'")
    if not set(value) & set(" \t\n#'\""):
        spellings.append(value)
    comment = draw(st.sampled_from(["", " # it's a comment"]))
    return value, draw(st.sampled_from(spellings)) + draw(GAP) + comment


@given(
    st.dictionaries(NAMES, assignments(), max_size=4),
    st.sampled_from(["", "export ", "\n# note\n  "]),
    GAP,
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_it_reads_the_same_however_it_is_saved(tmp_path, variables, lead, gap, newline, encoding):
    text = "\n".join(f"{lead}{name}{gap}={gap}{written}" for name, (_, written) in variables.items())
    (tmp_path / "env").write_text(text, encoding, newline=newline)
    assert env_file.read(str(tmp_path / "env")) == {name: value for name, (value, _) in variables.items()}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("abc  ", "abc"),
        ("two words # comment", "two words"),
        ("#fff", "#fff"),
        ("a#b=c", "a#b=c"),
        ("$(id) `id` $HOME", "$(id) `id` $HOME"),
        ('"a\\nb"', "a\\nb"),
        ("it's", "it's"),
    ],
)
def test_nothing_is_expanded(written, value):
    assert env_file.parse(f"A={written}", "f") == {"A": value}


def test_every_mistake_is_named_by_its_line_and_no_value_is_repeated():
    with pytest.raises(FileProblemsError) as refused:
        env_file.parse("A='two\nlines'\nhunter2\n1B=hunter2\nOK=1\nC=\"hunter2\nD=hunter\0\n", "f")
    assert refused.value.problems == [f"f:{line}: expected NAME=VALUE" for line in (3, 4, 6, 7)]


@given(st.text("A= \n#'\"\\\0", max_size=30))
def test_any_text_is_read_or_refused_and_no_value_holds_a_nul(text):
    with contextlib.suppress(FileProblemsError):
        assert "\0" not in "".join(env_file.parse(text, "f").values())


@pytest.mark.parametrize("start", ["", "A", "A=", "A=x", 'A="', "export"])
def test_a_long_run_of_blanks_is_no_trouble(start):
    with pytest.raises(FileProblemsError):
        env_file.parse(start + " " * 1_000_000 + "\0", "f")


def test_a_file_that_is_missing_huge_or_not_regular_is_refused(tmp_path):
    with pytest.raises(BadInputError, match="No such file"):
        env_file.read(str(tmp_path / "gone"))
    (tmp_path / "huge").write_text("\n" * (env_file.LARGEST_FILE + 1))
    with pytest.raises(BadInputError, match="larger than 1 MiB"):
        env_file.read(str(tmp_path / "huge"))
    os.mkfifo(tmp_path / "fifo")
    for path in (tmp_path / "fifo", "/dev/zero", tmp_path):
        with pytest.raises(BadInputError, match="not a regular file"):
            env_file.read(str(path))
