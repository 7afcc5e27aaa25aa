"""A conversation outlives its agent's sweep of old transcripts."""

import errno
import json
import os
import time
from datetime import UTC, datetime

import pytest

from hostagent.agents import storage
from hostagent.host.paths import Paths
from hostagent.model.record import Record
from hostagent.model.session import Session, Spec
from hostagent.service import transcripts
from hostagent.service.context import Context

ID = "11111111-2222-4333-8444-555555555555"
MONTH = 31 * 24 * 3600


class Conversation:
    def __init__(self, root, agent):
        self.home = str(root / "agent")
        self.context = Context(Paths(str(root), f"{root}/config", f"{root}/state", f"{root}/run"))
        self.record = Record(Session(1, "api"), Spec(agent, str(root), agent)).with_conversation(id=ID, home=self.home)
        folder = storage.conversations(agent).make_folder(transcripts.place(self.record, self.home))
        self.path = root / folder / (f"{ID}.jsonl" if agent == "claude" else f"chats/session-1-{ID[:8]}.jsonl")
        self.path.parent.mkdir(exist_ok=True)

    def say(self, text, ago=0):
        when = time.time() - ago
        with self.path.open("a") as file:
            stamp = datetime.fromtimestamp(when, UTC).isoformat()
            file.write(json.dumps({"id": f"message-{text}", "lastUpdated": stamp}) + "\n")
        os.utime(self.path, (when, when))

    def said(self):
        return [json.loads(line)["id"].removeprefix("message-") for line in self.path.read_text().splitlines()]

    def keep(self):
        transcripts.keep(self.context, self.record)

    def launch(self):
        transcripts.put_back(self.context, self.record, self.home)


@pytest.fixture(params=[(agent, linked) for agent in storage.SWEEPING for linked in (True, False)], ids=str)
def conversation(request, tmp_path, monkeypatch):
    def on_another_file_system(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    agent, linked = request.param
    made = Conversation(tmp_path, agent)
    if not linked:
        monkeypatch.setattr(os, "link", on_another_file_system)
    return made


def test_a_swept_transcript_is_put_back_whole(conversation):
    for text in ("first", "second"):
        conversation.say(text, MONTH)
        conversation.keep()
    conversation.path.unlink()
    conversation.path.parent.rmdir()
    conversation.launch()
    assert conversation.said() == ["first", "second"]


def test_a_transcript_that_was_deleted_on_purpose_stays_gone(conversation):
    conversation.say("first")
    conversation.keep()
    conversation.path.unlink()
    conversation.launch()
    assert not conversation.path.exists()


def test_an_agent_that_carries_on_after_the_sweep_loses_nothing(conversation):
    conversation.say("first", MONTH)
    conversation.keep()
    conversation.path.unlink()
    conversation.say("second")
    conversation.keep()
    conversation.launch()
    assert conversation.said() == ["first", "second"]


def test_a_transcript_that_the_agent_has_rewritten_is_left_as_it_is(conversation):
    conversation.say("first", MONTH)
    conversation.say("second", MONTH)
    conversation.keep()
    conversation.path.unlink()
    conversation.say("second")
    conversation.launch()
    assert conversation.said() == ["second"]


def test_only_the_current_conversation_is_kept(conversation):
    conversation.say("first")
    conversation.keep()
    before = transcripts.kept_folder(conversation.context, conversation.record)
    assert os.listdir(before)
    conversation.path = conversation.path.with_name(conversation.path.name.replace("1" * 8, "9" * 8))
    conversation.record = conversation.record.with_conversation(id=ID.replace("1" * 8, "9" * 8))
    conversation.say("new")
    conversation.keep()
    assert os.listdir(os.path.dirname(before)) == [conversation.record.conversation.id]
