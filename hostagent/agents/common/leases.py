"""Which shell commands an agent may run with no permission dialog: a plain lease verb, and nothing else."""

# No word can expand, redirect or start another command, and none can be an option that is not named here. The options
# that run a command, reach another host or remove the session are left to the agent's own dialog.
_OPTION = "--(?:note|ttl|pr|session|json|help)"
_VALUE = r"""(?:[A-Za-z0-9_][A-Za-z0-9_@%+=:,./#-]*|'[^'\x00-\x1f-][^'\x00-\x1f]*'|"(?!-)[^"$`\\!\x00-\x1f]+")"""
# It is to match a whole command, and means the same in Python and in JavaScript.
PLAIN_LEASE = rf"hostagent lease (?:take|renew|done|release|ls)(?: +(?:{_OPTION}(?:={_VALUE})?|{_VALUE}))*"
