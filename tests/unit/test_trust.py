"""Saving folder trust in the agents' own files."""

import json

from hostagent.agents.copilot import storage as copilot


def test_trust_keeps_the_rest_of_copilots_state(tmp_path):
    config = tmp_path / "home/config.json"
    config.parent.mkdir()
    config.write_text('// Managed automatically.\n{"url": "https://x//y", "trustedFolders": ["/other"]}')
    for _ in range(2):
        copilot.trust(str(config.parent), str(tmp_path))
    comment, _, state = config.read_text().partition("\n")
    assert comment == "// Managed automatically."
    assert json.loads(state) == {"url": "https://x//y", "trustedFolders": ["/other", str(tmp_path)]}
