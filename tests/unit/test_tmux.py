"""Telling a placeholder from a draft in a captured screen."""

import pytest

from hostagent.host.tmux.server import Tmux
from hostagent.model.errors import HostagentError
from hostagent.model.styled import unstyle


@pytest.mark.parametrize(
    ("styled", "text", "solid"),
    [
        ("❯ \x1b[2mTry this\x1b[0m", "❯ Try this", "❯"),
        ("❯ \x1b[7mS\x1b[0;2m\x1b[39m\x1b[49mend a message\n\x1b[0m─", "❯ Send a message\n─", "❯\n─"),
        ("❯ \x1b[7mS\x1b[0mend a message", "❯ Send a message", "❯ Send a message"),
        ("❯ \x1b[7my\x1b[0m\n\x1b[2m─", "❯ y\n─", "❯ y"),
        ("❯ /c\x1b[7ml\x1b[0;2mear", "❯ /clear", "❯ /c"),
        ("❯ \x1b[38;5;2mgreen\x1b[38;2;2;2;2m too", "❯ green too", "❯ green too"),
    ],
)
def test_only_a_placeholder_is_blanked(styled, text, solid):
    assert unstyle(styled) == (text, solid)


def test_a_client_that_is_dismissed_without_an_answer_could_not_look():
    dismissed = Tmux("socket", 0)
    dismissed.binary = "true"
    with pytest.raises(HostagentError, match="did not answer"):
        dismissed.screen()
