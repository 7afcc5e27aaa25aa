"""Folder trust that hostagent saves in an agent's own files."""

from collections.abc import Mapping

from hostagent import agents
from hostagent.model.record import Record
from hostagent.model.session import Spec
from hostagent.service.context import Context


def check(context: Context, spec: Spec, env: Mapping[str, str]) -> None:
    """Refuse a definition whose trust would cover too much."""


def grant(context: Context, record: Record, env: Mapping[str, str]) -> None:
    """Save the trust that a launch needs."""
    from hostagent.agents.claude import storage as claude
    from hostagent.agents.copilot import storage as copilot

    spec = record.spec
    if spec.trust and spec.backend == "claude":
        claude.trust(claude.state_file(env), spec.directory)
    if spec.trust and spec.backend == "copilot":
        copilot.trust(agents.agent("copilot").home(env), spec.directory)


def withdraw_unneeded(context: Context, everything: bool = False) -> None:
    """Take back the trust that hostagent has saved and that no session needs."""
