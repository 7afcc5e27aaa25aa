"""The channel to a plugin that runs slash commands, and opens its FIFO a moment after the input box shows."""

from hostagent.agents.common.channel import FifoChannel
from hostagent.model.answers import Answer


class PluginChannel(FifoChannel):
    runs_commands = True

    def is_coming(self) -> bool:
        return True

    def takes(self, answer: Answer) -> bool:
        return not self.trouble()
