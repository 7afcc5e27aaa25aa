"""Qwen Code."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hostagent.agents.common.base import Launch, Place, Plan, json_object, take_option
from hostagent.agents.common.declarations import declared
from hostagent.agents.common.generic.agent import Generic
from hostagent.agents.common.generic.launch import read
from hostagent.model.observation import Signal

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel

_DEFAULTS, _VARIABLE, _PROMPT = "defaults.json", "QWEN_CODE_SYSTEM_DEFAULTS_PATH", "--append-system-prompt"


class Qwen(Generic):
    system_defaults: str = declared("")
    lease_permissions: Mapping[str, Sequence[str]] = declared({})

    def plan(self, launch: Launch) -> Plan:
        """Add the machine's own defaults to ours, and the briefing to the user's. Qwen takes only one of each."""
        plan = super().plan(launch)
        args, ours = plan.args, json.loads(plan.files[_DEFAULTS])
        if launch.briefing:
            given, args = take_option(args, _PROMPT)
            args = [_PROMPT, "\n\n".join([*given[-1:], launch.briefing]), *args]
            ours["permissions"] = {kind: [*rules] for kind, rules in self.lease_permissions.items()}
        if not launch.native:  # keys answer only a question as the screen words it
            del ours["hooks"]["PermissionRequest"]
        path, theirs = launch.env.get(_VARIABLE) or self.system_defaults, {}
        if os.path.isfile(path) and not os.path.exists(f"{os.path.dirname(path)}/hook.sh"):  # or it is another run's
            theirs = json_object(re.sub(r"(?m)^[ \t]*//.*", "", read(path)), path)
        written = {_DEFAULTS: json.dumps(_merged(theirs, ours)), **({"input.jsonl": ""} if launch.native else {})}
        return plan._replace(args=args, files={**plan.files, **written})

    def complete(self, signal: Signal, place: Place) -> Signal:
        """Tell a prompt that is not marked as the user's from the objection of a Stop hook, and shorten a handle."""
        if signal.kind == "busy" and signal.prompt:
            return Signal("tool") if place.stopping else signal._replace(kind="prompt", tentative=True)
        if signal.question and signal.question.handle:
            from hostagent.agents.qwen.channel import handle_of

            return signal._replace(question=signal.question._replace(handle=handle_of(signal.question.handle)))
        return super().complete(signal, place)

    def as_text(self, prompt: str) -> str:
        """Put a zero-width space before what may be file names alone. Pasted, those would become @ references."""
        words = prompt.split()
        may_be_names = all(re.search(r"[./\\]", x) for x in words) or (len(words) == 1 and not prompt.islower())
        return "\u200b" * may_be_names + super().as_text(prompt)

    def channel(self, place: Place, folder: str) -> "Channel | None":
        from hostagent.agents.qwen.channel import QwenChannel

        return QwenChannel(place, folder, super().as_text)


def _merged(theirs: Any, ours: Any) -> Any:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}
    return theirs + ours if isinstance(theirs, list) and isinstance(ours, list) else ours


AGENT = Qwen()
