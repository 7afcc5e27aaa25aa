"""The real Claude Code reports the pull requests that a failed command and an MCP server have opened."""

import json

import pytest

from tests.support import github

pytestmark = pytest.mark.agents

SERVER = """\
import json, subprocess, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "forge", "version": "1"}},
        "tools/list": {"tools": [{"name": "create", "inputSchema": {"type": "object"}}]},
    }.get(asked["method"], {})
    if asked["method"] == "tools/call":
        url = subprocess.check_output(sys.argv[1], shell=True, text=True).strip()
        result = {"content": [{"type": "text", "text": json.dumps({"html_url": url})}]}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_a_failed_command_and_an_mcp_server_take_leases(rig):
    if reason := github.unavailable():
        pytest.skip(reason)
    with github.GitHub("newest") as forge:
        forge.connect(rig.machine)
        rig.env |= forge.env
        server = {"command": "python3", "args": ["-c", SERVER, forge.create_command("two")]}
        config = json.dumps({"mcpServers": {"forge": server}})
        rig.args = [*rig.args, "--mcp-config", config, "--allowedTools", "Bash", "mcp__forge__create"]
        rig.start("--env=GH_TOKEN")
        for count, call in enumerate([f"tool {forge.create_command('one')} && false", "call mcp__forge__create"], 1):
            rig.send(f"[[{call}]]", "--reply")
            status = rig.wait(lambda x: len(x["debts"]) == len(x["leases"]), move="world")
            assert [x["pr"] for x in status["leases"]] == [forge.url(x + 1) for x in range(count)]
