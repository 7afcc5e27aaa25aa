"""The systemd user manager: its units, its bus and its journal."""
