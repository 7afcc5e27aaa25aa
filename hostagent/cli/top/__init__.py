"""The interactive overview: `board` is its state, `drawing` its screen and `app` its keys."""
