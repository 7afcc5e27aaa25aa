"""Copilot's permissionRequest hook: allow_leases.py PATTERN. It allows a shell command that matches, and is silent
about any other request. It runs from the run's folder, so it imports nothing of hostagent's.
"""

import json
import re
import sys

if __name__ == "__main__":
    request = json.load(sys.stdin)
    if request["toolName"] == "bash" and re.fullmatch(sys.argv[1], request["toolInput"]["command"]):
        json.dump({"behavior": "allow"}, sys.stdout)
