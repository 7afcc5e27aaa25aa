"""Parsers of the files that users write: settings, the sessions file and env files."""
