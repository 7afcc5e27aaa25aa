"""pi. It has extensions instead of hooks; ours is extension.mjs."""

from hostagent.agents.common.generic.agent import Generic

AGENT = Generic()
