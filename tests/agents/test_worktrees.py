"""An agent in a worktree that hostagent has made. Some agents look for trust at the repository's main checkout."""

import pytest

from tests.support import repositories

pytestmark = pytest.mark.agents


def test_trust_holds_in_the_worktree_and_goes_with_it(rig):
    directory = rig.start("-C", repositories.make(rig.machine), "--worktree")["directory"]
    rig.machine.cli("rm", "real")
    assert rig.machine.run("test", "-e", directory, check=False).returncode == 1
    assert rig.machine.read(f"{rig.machine.paths.state}/trust/saved.json") in ("", "[]")
