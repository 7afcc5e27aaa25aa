"""Where a declared agent keeps a conversation, and what the entries of its transcript say."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place, filled, placeholders
from hostagent.agents.common.declarations import Mistakes, Regex
from hostagent.agents.common.generic import fields, rules
from hostagent.agents.common.generic.fields import NO_CONDITIONS, Conditions, Field, Text
from hostagent.host import files
from hostagent.model.observation import Signal

ID = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}"
_MILLISECONDS_FROM = 1e11


def _place_mistakes(path: str, may_name: str) -> Mistakes:
    if path.startswith("/") or ".." in path.split("/"):
        yield (), "it must lie within the agent's home, so it cannot begin with / or hold .."
    for name in sorted(set(placeholders(path)) - {may_name}):
        yield (), f"${name} is not known here; only ${may_name} is"


def _folder_mistakes(path: str) -> Mistakes:
    yield from _place_mistakes(path, "slug")
    if re.search(r"[*?[]", path):
        yield (), "a restore makes this folder, so it cannot hold a wildcard; put that in `file`"


def _file_mistakes(path: str) -> Mistakes:
    yield from _place_mistakes(path, "conversation")
    if "conversation" not in placeholders(path):
        yield (), "it must hold $conversation"


class MessageRule(NamedTuple):
    """What `read` shows of an entry."""

    kind: Literal["prompt", "answer", "tool", "error"]
    text: Text  # for a tool, its name
    when: Conditions = NO_CONDITIONS
    unless: Conditions = NO_CONDITIONS
    each: Field = ""  # there is a message for each of these values, in which `text` and `arguments` then lie
    arguments: Field = ""


class UsageRule(NamedTuple):
    """The entries that record a request to the model. Each count is the sum of its fields."""

    id: Text  # no other request has it, in any conversation
    input: Sequence[Field]
    output: Sequence[Field]
    cache_read: Sequence[Field] = ()
    cache_write: Sequence[Field] = ()
    cost: Sequence[Field] = ()  # in US dollars
    cache_in_input: bool = False  # `input` includes the cache's tokens
    when: Conditions = NO_CONDITIONS
    unless: Conditions = NO_CONDITIONS


class Layout(NamedTuple):
    """A transcript with one JSON object a line. This fits the protocol `Conversations` of storage.py."""

    folder: Annotated[str, _folder_mistakes]
    file: Annotated[str, _file_mistakes]
    messages: Sequence[MessageRule]
    marks: rules.Marks = ()
    beside: Sequence[Annotated[str, _file_mistakes]] = ()  # the conversation's other files
    slug: Regex = "[^A-Za-z0-9]"  # $slug is the directory with a dash for each match
    time: Field = "timestamp"
    directory: str = ""  # the key that ties the entries to a directory, if the agent resumes them nowhere else
    usage: UsageRule | None = None

    def own_folder(self, place: Place) -> str:
        slug = re.sub(self.slug, "-", os.path.realpath(place.directory))
        return f"{place.home}/{filled(self.folder, {'slug': slug})}"

    def _locate(self, place: Place) -> tuple[str, str] | None:
        """Return the folder that has the conversation, and the transcript. The directory's own folder comes first."""
        if not (self.file and re.fullmatch(ID, place.conversation or "")):
            return None
        name, own = self.patterns(place.conversation or "")[0], self.own_folder(place)
        if "*" not in name and os.path.isfile(f"{own}/{name}"):
            return own, f"{own}/{name}"
        folders = (own, *transcripts.find(place.home, filled(self.folder, {"slug": "*"})))
        return next(((folder, path) for folder in folders for path in transcripts.find(folder, name)), None)

    def find(self, place: Place) -> str | None:
        named = place.transcript or ""
        if (place.conversation or "\0") in named and named.startswith(place.home) and os.path.isfile(named):
            return named
        found = self._locate(place)
        return found and found[1]

    def find_folder(self, place: Place) -> str | None:
        found = self._locate(place)
        return found and found[0]

    def make_folder(self, place: Place) -> str:
        os.makedirs(folder := self.own_folder(place), 0o700, exist_ok=True)
        return folder

    def patterns(self, conversation: str) -> list[str]:
        return [filled(name, {"conversation": conversation}) for name in (self.file, *self.beside) if name]

    def written_since(self, place: Place, since: float) -> list[str]:
        """Return the conversations of a directory whose transcripts have changed since a time."""
        folder, name = self.own_folder(place), self.patterns("\0")[0]
        shape = re.escape(f"{folder}/") + re.escape(name).replace(r"\*", "[^/]*").replace("\0", f"({ID})")
        recent = (x for x in transcripts.find(folder, name.replace("\0", "*")) if files.changed_wall(x) >= since)
        return [found[1] for path in recent if (found := re.fullmatch(shape, path))]

    def bring_here(self, place: Place) -> str | None:
        """Return the transcript, after tying it to the directory if it has begun in another."""
        found, here = self._locate(place), os.path.realpath(place.directory)
        if not (found and self.directory):
            return self.find(place)
        folder, path = found
        was = next((x[self.directory] for x in transcripts.oldest_first(path) if self.directory in x), here)
        target = self.make_folder(place) + path.removeprefix(folder)
        if (was, path) != (here, target):
            os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
            with open(path, "rb") as file:
                files.replace(path, b"".join(self._moved(line, was, here) for line in file))
            os.rename(path, target)
        return target

    def _moved(self, line: bytes, was: object, here: str) -> bytes:
        try:
            entry = json.loads(line)
        except ValueError:
            return line
        if not isinstance(entry, dict) or entry.get(self.directory) != was:
            return line
        return json.dumps(entry | {self.directory: here}, separators=(",", ":")).encode() + b"\n"

    def wall(self, entry: transcripts.Entry) -> float:
        """Return when an entry was written. It may say so in ISO 8601, or in seconds or milliseconds since 1970."""
        stamp = next(iter(fields.values(entry, self.time)), None)
        if isinstance(stamp, int | float):
            return stamp / 1000 if stamp > _MILLISECONDS_FROM else stamp
        return transcripts.wall({"timestamp": stamp})

    def has_turns(self, place: Place) -> bool:
        prompts = [rule for rule in self.messages if rule.kind == "prompt"]
        entries = transcripts.oldest_first(self.find(place) or "")
        return any(fields.holds(entry, rule.when, rule.unless) for entry in entries for rule in prompts)

    def newest_marks(self, path: str | None) -> Iterator[Signal]:
        for entry in transcripts.newest_first(path if self.marks else None):
            if mark := rules.first(self.marks, entry, wall := self.wall(entry)):
                yield mark._replace(written_wall=wall)
