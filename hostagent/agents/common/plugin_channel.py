"""The channel to a plugin that runs slash commands, and opens its FIFO a moment after the input box shows."""

from hostagent.agents.common.channel import FifoChannel


class PluginChannel(FifoChannel):
    runs_commands = True

    def is_coming(self) -> bool:
        return True
