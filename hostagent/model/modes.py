"""An agent's permission mode, where that is not a word of the agent's own."""

# A person may have changed the mode after it was last read. The agent comes back in its narrowest mode.
UNSEEN = "?"
