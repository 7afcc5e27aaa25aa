"""What Copilot keeps on disk: folder trust and conversations."""

import json
import os
import re

from hostagent.agents.common.base import json_object
from hostagent.host import files


def trust(home: str, directory: str) -> None:
    """Copilot takes folder trust from its own state file, or from a variable that also approves every tool."""
    path, project = os.path.realpath(f"{home}/config.json"), os.path.realpath(directory)
    os.makedirs(home, 0o700, exist_ok=True)
    with files.locked(home):  # other sessions may be starting too
        with open(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600), encoding="utf-8-sig") as file:
            text = file.read()
        comments = r"(?m)^[ \t]*//.*\n"
        state = json_object(re.sub(comments, "", text), path)
        if project not in state.setdefault("trustedFolders", []):
            state["trustedFolders"].append(project)
            files.replace(path, "".join(re.findall(comments, text)) + json.dumps(state, indent=2) + "\n")
