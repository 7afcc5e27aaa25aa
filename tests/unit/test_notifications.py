"""The outbox, the episodes of alarms, and what the checks of leases conclude."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent.host.paths import Paths
from hostagent.host.programs import Result
from hostagent.model.debts import Alarm
from hostagent.model.leases import Lease
from hostagent.model.notifications import Pending
from hostagent.model.observation import Evidence
from hostagent.model.prompts import Receipt
from hostagent.model.session import Session, Spec
from hostagent.model.settings import ALARMS, Settings
from hostagent.policy import alarms, endings, leases, nudges
from hostagent.policy import notifications as policy
from hostagent.service import notifications
from hostagent.service.context import Context
from hostagent.store import history, records
from hostagent.store import notifications as outbox
from tests.unit.builders import SETTINGS, at, defined, hear, launched

LOST = Alarm("store", "the store is lost", "hostagent doctor")
ONE, TWO, THREE = (f"json://127.0.0.1:9/{name}" for name in ("one", "two", "three"))


@pytest.fixture
def context(tmp_path):
    made = Context(Paths(*[str(tmp_path)] * 4))
    made.settings = Settings(notify_urls=(ONE, TWO))
    with contextlib.closing(made.db):
        yield made


def urls(context):
    return [policy.targets(context.settings)[row.target].url for row in outbox.waiting(context.db)]


def complaints(context):
    return [x.text for x in history.events(context.db, 100) if x.kind == "notify-failed"]


def test_an_alarm_is_marked_only_together_with_its_notifications(context):
    record = records.create(context.db, Session(0, "api", rest="failed"), Spec("command", "/", "false"))
    context.db.query("CREATE TRIGGER full BEFORE INSERT ON notifications BEGIN SELECT raise(ABORT, 'no room'); END")
    with pytest.raises(Exception, match="no room"):
        notifications.announce(context, record)
    assert context.load(record.id) == record
    context.db.query("DROP TRIGGER full")
    assert [notifications.announce(context, record) for _ in range(2)] == [True, False]
    assert urls(context) == [ONE, TWO]


def test_the_outbox_keeps_the_newest_for_each_target_and_says_what_it_drops(context, monkeypatch):
    monkeypatch.setattr(policy, "MOST_PENDING", 2)
    for number in range(3):
        notifications.raise_alarm(context, None, LOST._replace(text=f"loss {number}"))
    bodies = [json.loads(outbox.body(context.db, row)) for row in outbox.waiting(context.db)]
    assert [(x["message"].split(": ")[2][:6], x["session"]) for x in bodies] == [
        (f"loss {number}", None) for number in (1, 1, 2, 2)
    ]
    assert len(complaints(context)) == 2


@pytest.mark.parametrize(
    ("changed", "waiting", "dropped"),
    [((TWO, ONE), [ONE], 0), ((THREE, TWO), [THREE], 0), ((TWO,), [], 1), ((THREE, ONE), [ONE], 0)],
)
def test_a_change_of_the_targets_repeats_nothing_to_one_that_has_been_told(context, changed, waiting, dropped):
    notifications.raise_alarm(context, None, LOST)
    row = outbox.waiting(context.db)[1]
    notifications.record_result(context, policy.targets(context.settings)[row.target], row.notification, Result(0), "")
    context.settings = Settings(notify_urls=changed)
    notifications.follow_targets(context)
    assert (urls(context), len(complaints(context))) == (waiting, dropped)


def test_each_cause_of_a_failure_is_one_event(context):
    context.settings = Settings(notify="false")
    (target,) = policy.targets(context.settings).values()
    for _ in range(2):
        notifications.raise_alarm(context, None, LOST)
    for status in (1, 1, 2, 2):
        for row in outbox.waiting(context.db):
            notifications.record_result(context, target, row.notification, Result(status), f"words {row.id}")
    assert [text.partition(";")[0][-8:] for text in complaints(context)] == ["status 1", "status 2"]


@given(count=st.integers(1, 8), refused=st.sets(st.integers(0, 7)), outage=st.floats(0, 7200))
def test_retries_are_paced_and_deliver_all_that_the_target_takes(count, refused, outage):
    waiting = {n: Pending(n, str(n), "", (), 0, "", "") for n in range(count)}
    clock, in_outage = 0.0, 0
    while set(waiting) - refused:
        row, due = policy.next_attempt(list(waiting.values()))
        clock = max(clock, due)
        assert clock <= outage + (len(refused) + 1) * policy.LONGEST_WAIT
        in_outage += clock < outage
        if clock < outage or row.id in refused:
            waiting[row.id] = row._replace(failures=row.failures + 1, tried_at=clock)
        else:
            waiting = {n: x._replace(tried_at=None) for n, x in waiting.items() if n != row.id}
    assert in_outage <= count + 8 + outage / policy.LONGEST_WAIT


@given(st.sampled_from(ALARMS), st.text(), st.text(st.characters(), max_size=2000))
def test_a_message_is_one_short_line_whatever_others_have_said(name, text, detail):
    message = policy.message("box", "api", Alarm(name, text, "hostagent status api", detail * 50))
    assert message.replace("\xa0", "").isprintable()
    assert message.startswith(f"api on box: {name}: ")
    assert message.endswith("Run: hostagent status api")
    assert len(message.encode()) < 4000


def test_mentions_and_links_stay_text():
    text = "@everyone <!channel> <@U1> <https://a.example|b> [b](https://a.example) dev@box a < b"
    assert policy.inert(text).replace("\u200b", "~") == (
        "@~everyone <~!channel> <~@~U1> <~https://a.example|b> [b]~(https://a.example) dev@box a < b"
    )


class Watched:
    """A record, and the alarms that have been announced after each change to it."""

    def __init__(self, record, settings=SETTINGS):
        self.record, self.settings, self.told, self.clock = record, settings, [], 0

    def then(self, change):
        self.clock += 1
        self.record, begun = alarms.announce(change(self.record, at(self.clock)), self.settings, at(self.clock))
        self.told += [alarm.name for alarm in begun]

    def hear(self, *kinds, **fields):
        for kind in kinds:
            self.then(lambda record, now, kind=kind: hear(record, now, kind, **fields))

    def crash(self):
        self.then(lambda record, now: endings.close(record, Evidence(9), self.settings, now))


@pytest.mark.parametrize(("first", "told"), [(1, ["crash-looping"]), (3600, ["failed", "crash-looping"])])
def test_a_failure_is_announced_before_the_crash_loop_only_if_the_wait_is_long(first, told):
    watched = Watched(defined("command"), Settings(backoff_first=first, backoff_max=first))
    for _ in range(6):
        watched.then(launched)
        watched.crash()
    assert watched.told == told


def test_a_dialog_is_one_episode_through_crashes_until_somebody_answers_it():
    watched = Watched(defined())
    for _ in range(6):
        watched.then(launched)
        watched.hear("dialog")
        watched.crash()
    assert watched.told == ["blocked", "crash-looping"]
    watched.then(launched)
    watched.hear("dialog", "answered", "dialog")
    assert watched.told[2:] == ["blocked"]


def test_a_block_of_another_kind_is_another_episode():
    watched = Watched(launched(defined(), at(0)))
    for block in ("limit", "limit", "login"):
        watched.hear("prompt")
        watched.hear("failed", block=block)
    assert watched.told == ["blocked", "blocked"]


def test_prompts_that_fail_out_of_order_are_each_announced_once():
    first, second = (Receipt("send", number, state="expired", changed_at=3 - number) for number in (1, 2))
    watched = Watched(launched(defined(), at(0)))
    for receipts in ((second,), (first, second), (second,)):
        watched.then(lambda record, _, receipts=receipts: record._replace(receipts=receipts))
    assert watched.told == ["prompt-expired", "prompt-expired"]


@given(st.lists(st.floats(0.1, 600), min_size=1, max_size=40))
def test_a_nudge_waits_for_one_round_of_checks_however_slow(durations):
    record = launched(defined(), at(0))
    held = [Lease(str(n), n + 1, done_when="false") for n in range(len(durations))]
    record = nudges.arm(record._replace(leases=tuple(held)), "resumed", 0)
    clock, running = 0, {}
    while pending := leases.unchecked(record, at(clock)):
        running = {x.id: clock + durations[x.id - 1] for x in pending} | running
        number = min(running, key=running.get)
        clock = running.pop(number)
        record = leases.checked(record, held[number - 1], 1, "exited with status 1", "", at(clock))
        assert clock <= max(durations)
    assert all(x.checked_at for x in record.leases[: leases.MOST_CHECKS_BEFORE_NUDGE])
    assert leases.unchecked(record, at(clock + leases.CHECK_IS_FRESH + 1))
