"""The scripts that a launch copies into its run's folder, where they outlast an upgrade of hostagent."""

import os


def script(name: str) -> str:
    """Return the text of a file below hostagent/agents."""
    with open(f"{os.path.dirname(os.path.dirname(__file__))}/{name}", encoding="utf-8") as file:
        return file.read()
