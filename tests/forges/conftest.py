import pytest

from tests.support import gitea, github


@pytest.fixture(params=[*github.VERSIONS, "gitea"])
def forge(request, fresh_machine):
    """A forge that the machine can reach: the mock GitHub through either gh, or Gitea."""
    is_gitea = request.param == "gitea"
    if reason := (gitea if is_gitea else github).unavailable():
        pytest.skip(reason)
    with gitea.Gitea() if is_gitea else github.GitHub(request.param) as made:
        made.connect(fresh_machine)
        yield made
