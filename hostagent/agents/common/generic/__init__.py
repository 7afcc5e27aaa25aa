"""An agent that its declaration alone describes. docs/declarations.md explains each key."""
