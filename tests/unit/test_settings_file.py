"""The settings files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent.config import settings_file
from hostagent.model.errors import FileProblemsError
from hostagent.model.settings import Settings

SAMPLE = """# A comment
stalled_after: 45m
notify: echo café
metrics:
  listen: off
nudge:
  enabled: no
  max_per_day: 010
groups:
  no: {max_active: 2}
"""


@pytest.fixture
def load(tmp_path):
    def load(*texts, **how):
        paths = [tmp_path / f"{number}.yaml" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, **{"encoding": "utf-8", **how})
        return settings_file.load([*map(str, paths), str(tmp_path / "absent.yaml")], ["claude"])

    return load


def test_there_is_a_key_for_each_setting():
    assert {key.replace(".", "_") for key in settings_file.KEYS | settings_file.LISTS} | {
        "groups",
        "budgets",
        "screens",
    } == set(Settings._fields)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_reads_the_same_however_it_is_saved(load, newline, encoding):
    assert load(SAMPLE, newline=newline, encoding=encoding) == Settings(
        stalled_after=2700,
        notify="echo café",
        metrics_listen=None,
        nudge_enabled=False,
        nudge_max_per_day=10,
        groups={"no": 2},
    )


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "nudge:\n", "nudge:\n  enabled:\n"])
def test_what_is_left_empty_has_its_default(load, text):
    assert load(text) == Settings()


def test_the_later_file_wins_key_by_key(load):
    found = load(SAMPLE, "Nudge: {Enabled: 'True'}\ngroups: {b: {max-active: 1}}")
    assert (found.nudge_enabled, found.nudge_max_per_day, found.groups) == (True, 10, {"no": 2, "b": 1})


def test_every_mistake_in_both_files_has_its_file_line_and_key(load, tmp_path):
    second = "nudge.enabled: no\nnudge:\n  text: '{what[a]}'\nscreens:\n  claude: {empty: 'a{99999999999}'}\n  vi: {}\n"
    with pytest.raises(FileProblemsError) as refused:
        load("stalled_after: soon\nmetrics:\n  listen: 19747\n  listen: off\n", second)
    assert sorted(x.removeprefix(f"{tmp_path}/").split(": ")[:2] for x in refused.value.problems) == [
        ["0.yaml:1", "stalled_after"],
        ["0.yaml:3", "metrics.listen"],
        ["0.yaml:4", "metrics.listen"],
        ["1.yaml:1", "nudge.enabled"],
        ["1.yaml:3", "nudge.text"],
        ["1.yaml:5", "screens.claude.empty"],
        ["1.yaml:6", "screens.vi"],
    ]


def test_a_file_that_cannot_be_read_is_a_mistake(tmp_path):
    with pytest.raises(FileProblemsError, match="cannot be read: Is a directory"):
        settings_file.load([str(tmp_path)], [])


@given(st.sampled_from(sorted(settings_file.KEYS)), st.text("019.:-%{}~/ smGé", max_size=12))
def test_any_value_is_taken_or_refused_by_its_key(load, key, value):
    section, _, inner = key.partition(".")
    try:
        found = load(f"{section}:\n  {inner}: '{value}'" if inner else f"{key}: '{value}'")
    except FileProblemsError as refused:
        (problem,) = refused.problems
        assert f": {key}: " in problem
    else:
        assert found._replace(**{key.replace(".", "_"): Settings._field_defaults[key.replace(".", "_")]}) == Settings()
        assert found.nudge_text.format(what="a", leases="b", session="c")
