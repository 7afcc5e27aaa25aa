"""What Copilot's tool ask_user asks, from the transcript. A hook says only that a dialog has opened."""

import itertools
import time
from collections.abc import Mapping
from typing import Any

from hostagent.agents.common import forms, marks, transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.copilot import reports
from hostagent.model.observation import Signal
from hostagent.model.questions import Question

_MOST_ENTRIES = 500


def read_form(place: Place) -> Signal | None:
    """Return the question of the form on the screen. Just after the hook, the transcript gets a moment to catch up."""
    if not (place.look and place.in_turn):
        return None
    kind, screen = place.look()
    if kind != "dialog" or "\n Copilot needs information.\n" not in screen.text:
        return None
    while not (found := open_form(place)) and 0 <= time.time() - place.heard_wall < marks.LAG / 4:
        time.sleep(0.02)
    return Signal("dialog", question=found, written_wall=time.time()) if found else None


def open_form(place: Place) -> Question | None:
    """Return the oldest call of ask_user that is still open in this turn, which is the one that Copilot shows."""
    closed, found = set[str](), None
    entries = transcripts.newest_first(reports.transcript(place.home, place.conversation))
    for entry in itertools.islice(entries, _MOST_ENTRIES):
        kind, data = entry.get("type"), entry.get("data", {})
        if kind in ("abort", "session.resume", "user.message") and not entry.get("agentId"):
            break
        if kind == "tool.execution_complete":
            closed.add(data["toolCallId"])
        elif kind == "tool.execution_start" and data["toolName"] == "ask_user" and data["toolCallId"] not in closed:
            found = _form(data["arguments"], data["toolCallId"])
    return found


def _form(arguments: Mapping[str, Any], call: str) -> Question:
    """Return the question of one call. extension.mjs turns the labels back into values."""
    properties, fields = arguments.get("requestedSchema", {}).get("properties", {}), []
    for name, field in properties.items():
        words = (field.get("title") or name * (len(properties) > 1), field.get("description"))
        fields.append((": ".join(filter(None, words)), _labels(field)))
    return forms.question(fields, call, arguments.get("message", ""))


def _labels(field: Mapping[str, Any]) -> list[str]:
    field = field.get("items", field)
    if field.get("type") == "boolean":
        return ["Yes", "No"]
    titled = [x.get("title") or x["const"] for x in field.get("oneOf") or field.get("anyOf") or ()]
    return [str(x) for x in titled or field.get("enumNames") or field.get("enum") or ()]
