"""What an error of the bus looks like to the user."""

import pytest
from pystemd.dbusexc import DBusBaseError

from hostagent.host.systemd import bus
from hostagent.model.errors import HostagentError


@pytest.mark.parametrize("message", ["it has gone", b"it has gone"])
def test_an_error_is_one_plain_line(message):
    with pytest.raises(HostagentError) as raised, bus._explaining():
        raise DBusBaseError(-104, None, message)
    assert raised.value.cause == "the user manager refused or did not answer: it has gone"
