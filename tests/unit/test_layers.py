"""Imports point one way, and the paths that start often stay lean."""

import ast
import graphlib
import sys

import pytest

from tests.support.commands import run
from tests.support.user import ROOT

BELOW = {"model", "policy", "host", "config", "agents"}
MAY_USE = {
    "model": set(),
    "policy": {"model"},
    "store": {"model"},
    "host": {"model"},
    "agents": {"model", "host.files", "host.paths", "host.processes", "host.programs", "host.wake", "config.yaml_file"},
    "forges": {"model", "host.programs"},
    "config": {"model", "agents", "host.programs"},
    "service": BELOW | {"store", "forges.accounts"},
    "unit": BELOW | {"store", "service"},
    "watchdog": BELOW | {"store", "service"},
    "cli": BELOW | {"service"},
}
EFFECTS = {"os", "sys", "time", "subprocess", "sqlite3", "socket", "threading", "pathlib", "random"}
SLOW = {
    "dataclasses",
    "pathlib",
    "shutil",
    "yaml",
    "libtmux",
    "pystemd",
    "prometheus_client",
    "asyncio",
    "apprise",
    "psutil",
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_layer_is_listed():
    assert {path.parent.name for path in ROOT.glob("hostagent/*/__init__.py")} == set(MAY_USE)


@pytest.mark.parametrize("layer", MAY_USE)
def test_imports_point_one_way(layer):
    allowed = tuple(f"hostagent.{name}." for name in (layer, "__version__", *MAY_USE[layer]))
    used = [(path.name, name) for path in (ROOT / "hostagent" / layer).rglob("*.py") for name in imports(path)]
    assert [
        (file, name) for file, name in used if name.startswith("hostagent") and not f"{name}.".startswith(allowed)
    ] == []
    if layer in ("model", "policy"):
        assert [(file, name) for file, name in used if name.partition(".")[0] in EFFECTS] == []


@pytest.mark.parametrize(
    ("modules", "forbidden"),
    [
        ("__init__", SLOW | {"typing", "re", "json", "enum", "hostagent.client"}),
        ("cli.main cli.verbs.ls cli.verbs.status agents.claude", SLOW | {"subprocess", "logging"}),
        ("cli.verbs.send cli.verbs.lease cli.verbs.add unit.steps service.runs", SLOW | {"logging"}),
    ],
)
def test_lean_paths_import_nothing_slow(modules, forbidden):
    script = "".join(f"import hostagent.{name}; " for name in modules.split()) + "import sys; print(*sys.modules)"
    assert set(run(sys.executable, "-S", "-c", script, cwd=ROOT).stdout.split()) & forbidden == set()


def test_no_imports_go_in_a_circle():
    """Imports inside functions count too. A package may import its own modules, which load it first."""
    paths = {".".join(x.relative_to(ROOT).with_suffix("").parts): x for x in (ROOT / "hostagent").rglob("*.py")}
    modules = {name.removesuffix(".__init__"): path for name, path in paths.items()}

    def used(module):
        names = (x if x in modules else x.rpartition(".")[0] for x in imports(modules[module]))
        return {x for x in names if x in modules and not module.startswith(f"{x}.") and x not in (module, "hostagent")}

    assert len(list(graphlib.TopologicalSorter({name: used(name) for name in modules}).static_order())) > 100


def test_services_neither_print_nor_parse_a_command_line():
    for path in (ROOT / "hostagent/service").rglob("*.py"):
        names = {node.id for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Name)}
        assert not names & {"print", "argparse"}, path
