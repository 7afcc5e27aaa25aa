"""YAML as text with line numbers, with libyaml and without."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hostagent.config import yaml_file
from hostagent.config.yaml_file import Document

TEXT = st.one_of(st.sampled_from(["no", "010", "1e3", "null", "~", "on", "1:30", ""]), st.text(max_size=8))
LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(20)
)


@pytest.fixture(params=["libyaml", "python"])
def loader(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(yaml_file, "_Loader", yaml.BaseLoader)


def flat(data, known=None):
    document = Document("f", data.encode() if isinstance(data, str) else data)
    found = {key: document.value(node, key, str) for key, node in document.mapping(document.root, "", known).items()}
    return found, document.problems


@given(
    st.dictionaries(TEXT.filter(lambda key: key != "<<" and not key.startswith("x-")), TEXT, max_size=4),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_it_reads_the_same_however_it_is_saved(content, newline, encoding):
    assert flat(yaml.safe_dump(content).replace("\n", newline).encode(encoding)) == (content, [])


@given(st.text("a:- \n\t[]{}&*!|>'\"#,?<%`\xa0\0é", max_size=25))
def test_any_text_is_read_or_has_its_problems_placed(text):
    assert all(problem.startswith("f:") for problem in flat(text)[1])


def test_no_type_is_guessed(loader):
    assert flat("no: 010\n010: no\n1.10: 1:30\n") == ({"no": "010", "010": "no", "1.10": "1:30"}, [])


def test_every_mistake_has_its_line_and_key(loader):
    assert flat("Max-Size: 1\ncolor: red\nmax_size: 2\ncolour: [a]\n", ["max_size", "colour"])[1] == [
        "f:2: color: unknown key; did you mean colour?",
        "f:3: max_size: this key is given twice",
        "f:4: colour: expected a single value",
    ]


def test_merged_keys_yield_to_written_and_earlier_ones(loader):
    text = "x-one: &one {a: 1, b: 1}\nx-two: &two {b: 2, c: 2}\na: 0\n<<: [*one, *two]\n"
    assert flat(text, "abc") == ({"a": "0", "b": "1", "c": "2"}, [])


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ("a:\n\tb: 1", "f:2: not valid YAML: the line is indented with a tab"),
        ("```yaml\na: 1\n```", "f:1: not valid YAML: remove the ```"),
        ("a:\xa01\nb: 2", "line 1 has a no-break space"),
        ("a: 1\nb: Fix this: now", "quote a value that has ': '"),
        ("a: 1\nb: ! test -e x", "f:2: a value that begins with ! needs quotes"),
        ("a: 1\n---\nb: 2", "expected a single document"),
        (b"a: caf\xe9", "not valid YAML"),
        ("a: &a [*a]", "f:1: an alias refers to the value that holds it"),
        pytest.param(LAUGHS, "f:6: with its aliases expanded", id="aliases"),
        pytest.param(f"a: &a {'x' * 64_000}\nb: [{'*a, ' * 999}]", "with its aliases expanded", id="long aliases"),
        pytest.param("[" * 40 + "]" * 40, "nests deeper than 32", id="nesting"),
        pytest.param("[" * 100_000, " nest", id="nesting that a new libyaml refuses itself"),
        pytest.param("#" * (2**20 + 1), "f: the file is larger than 1 MiB", id="size"),
    ],
)
def test_a_refusal_names_its_cause(loader, data, problem):
    (said,) = flat(data)[1]
    assert problem in said


def test_an_endless_file_is_refused():
    assert Document.read("/dev/zero").problems == ["/dev/zero: the file is larger than 1 MiB"]


def test_a_flood_of_mistakes_is_cut_short():
    problems = flat("".join(f"key{n}: 1\n" for n in range(5000)), ["a"])[1]
    assert (len(problems), problems[-1]) == (101, "f: and more mistakes than these 100")
