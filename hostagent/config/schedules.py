"""Reading the schedules of one session in a sessions file."""

from yaml import Node

from hostagent.config.yaml_file import Document, is_null
from hostagent.model import values
from hostagent.model.schedules import Schedule


def read(document: Document, node: Node | None, at: str) -> list[Schedule]:
    found = []
    for label, entry in document.entries(node, at).values():
        place = f"{at}.{label.value}"
        key = document.value(label, place, values.name)
        nodes = {k: v for k, v in document.mapping(entry, place, ("on", "prompt", "fresh")).items() if not is_null(v)}
        if "on" not in nodes:
            document.complain(label, place, "it needs the key on, such as `on: daily`")
            continue
        if prompt := nodes.get("prompt"):
            document.refuse_cut_short(prompt, f"{place}.prompt")
        on = document.value(nodes["on"], f"{place}.on", values.line)
        text = document.value(prompt, f"{place}.prompt", str) if prompt else None
        fresh = "fresh" in nodes and document.value(nodes["fresh"], f"{place}.fresh", values.boolean)
        found.append(Schedule(key or "", on or "", text, bool(fresh), declared=True))
    return found
