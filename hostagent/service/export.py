"""Writing the sessions as a sessions file."""

import json
import re
from collections.abc import Sequence

import yaml

from hostagent.config import options
from hostagent.model.record import Record
from hostagent.model.session import Spec
from hostagent.model.worktrees import Worktree
from hostagent.service import definitions, views
from hostagent.service.context import Context


def sessions(context: Context) -> list[Record]:
    return [view.record for view in views.select_for_change(context, views.Selection(all=True))]


def write(found: Sequence[Record]) -> str:
    """Return the file. PyYAML would write Unicode's own line breaks bare, and read them back as spaces."""
    data = content(found)
    is_plain = not re.search("[\x85\u2028\u2029]", json.dumps(data, ensure_ascii=False))
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=is_plain, width=2**20)


def content(found: Sequence[Record]) -> dict[str, object]:
    return {
        "sessions": {record.name: _entry(record.spec, record.session.worktree) | _schedules(record) for record in found}
    }


def _schedules(record: Record) -> dict[str, object]:
    found = {
        x.key: {key: value for key, value in (("on", x.on), ("fresh", x.fresh), ("prompt", x.prompt)) if value}
        for x in record.session.schedules
    }
    return {"schedules": found} if found else {}


def _entry(spec: Spec, worktree: Worktree) -> dict[str, object]:
    spec = spec._replace(directory=worktree.source or spec.directory)
    agent = spec.backend if spec.is_agent and spec.program == spec.backend else None
    words = [] if definitions.is_login_shell(spec) else [*spec.args] if agent else [spec.program, *spec.args]
    usual = definitions.new_spec(agent, words, "", {})
    entry: dict[str, object] = {"agent": agent, "args" if agent else "command": words, "env": sorted(spec.env)}
    entry |= {"worktree": bool(worktree.path), "branch": worktree.branch, "setup": worktree.setup}
    return {key: value for key, value in entry.items() if value} | {
        field: option.show(getattr(spec, field))
        for field, option in options.OPTIONS.items()
        if getattr(spec, field) != getattr(usual, field)
    }
