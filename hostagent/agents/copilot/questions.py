"""What Copilot's tool ask_user asks."""

import hashlib
from collections.abc import Mapping
from typing import Any

from hostagent.agents.common import forms
from hostagent.model.questions import Question


def form(arguments: Mapping[str, Any]) -> Question:
    """Return the question of one call. The hook gives no id, so extension.mjs knows a form by its message."""
    message = arguments.get("message", "")
    properties, fields = arguments.get("requestedSchema", {}).get("properties", {}), []
    for name, field in properties.items():
        words = (field.get("title") or name * (len(properties) > 1), field.get("description"))
        fields.append((": ".join(filter(None, words)), _labels(field)))
    return forms.question(fields, hashlib.sha256(message.encode(errors="replace")).hexdigest()[:16], message)


def _labels(field: Mapping[str, Any]) -> list[str]:
    """Return the choices of a field. extension.mjs turns them back into values."""
    field = field.get("items", field)
    if field.get("type") == "boolean":
        return ["Yes", "No"]
    titled = [x.get("title") or x["const"] for x in field.get("oneOf") or field.get("anyOf") or ()]
    return [str(x) for x in titled or field.get("enumNames") or field.get("enum") or ()]
