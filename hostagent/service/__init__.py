"""All that a user can ask for. A service takes typed arguments and returns typed records, and never prints."""
