"""Imports point one way, and the paths that start often stay lean."""

import ast
import sys

import pytest

from tests.support.commands import run
from tests.support.user import ROOT

BELOW = {"model", "policy", "store", "host", "config", "agents"}
MAY_USE = {
    "model": set(),
    "policy": {"model"},
    "store": {"model"},
    "host": {"model"},
    "config": {"model"},
    "agents": {"model", "host.files", "host.processes", "host.programs"},
    "service": BELOW,
    "unit": BELOW | {"service"},
    "watchdog": BELOW | {"service"},
    "cli": BELOW | {"service"},
}
EFFECTS = {"os", "sys", "time", "subprocess", "sqlite3", "socket", "threading", "pathlib", "random"}
SLOW = {"dataclasses", "pathlib", "shutil", "yaml", "libtmux", "pystemd", "prometheus_client", "asyncio"}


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
        ("unit.hook store.connection host.wake host.processes", SLOW | {"typing", "re", "json", "socket", "enum"}),
        ("cli.main cli.listing cli.status service.turns agents.claude", SLOW),
        ("cli.send unit.steps service.runs", SLOW),
    ],
)
def test_lean_paths_import_nothing_slow(modules, forbidden):
    script = "".join(f"import hostagent.{name}; " for name in modules.split()) + "import sys; print(*sys.modules)"
    assert set(run(sys.executable, "-S", "-c", script, cwd=ROOT).stdout.split()) & forbidden == set()
