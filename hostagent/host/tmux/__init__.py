"""tmux: a session's server, its layout, and snapshots of its terminal."""
