from pathlib import Path

import pytest

from tests.agents.rig import Rig
from tests.support import agent_clis, mock_model


@pytest.fixture(params=agent_clis.AGENTS)
def agent(request):
    if reason := agent_clis.unavailable():
        pytest.skip(reason)
    return request.param


@pytest.fixture
def channel():
    """A test that is about one channel names it with `parametrize`. "native" is the default setting."""
    return "native"


@pytest.fixture
def rig(agent, channel, machine):
    if channel == "terminal":
        machine.configure("prompts: {native: false}")
    with mock_model.serve(machine.root / "model", machine.network) as model:
        made = Rig(agent, machine, model)
        made.channel = channel
        yield made
        print(made.describe())
        # Codex keeps its real socket in a folder under /tmp, and a machine that is killed leaves it there.
        for socket in [link.resolve() for link in Path(machine.paths.runs).glob("*/server.sock")]:
            for path in (socket, socket.with_suffix(".lock")):
                path.unlink(missing_ok=True)
