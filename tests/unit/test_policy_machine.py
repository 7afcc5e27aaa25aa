"""Any sequence of verbs, signals, ends and reboots keeps the guarantees and the promise. The store is the real one."""

import re
import tempfile
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from hostagent.host.paths import Paths
from hostagent.model.errors import NotYetError
from hostagent.model.forges import Item, Look
from hostagent.model.leases import Lease, Watch
from hostagent.model.observation import Evidence, Signal
from hostagent.model.prompts import Receipt
from hostagent.model.session import Session, Spec, Turn
from hostagent.model.time import HOUR
from hostagent.policy import (
    alarms,
    debts,
    endings,
    explain,
    intent,
    leases,
    looks,
    nudges,
    prompt_text,
    prompts,
    reconcile,
    runs,
    status,
    turns,
    watches,
)
from hostagent.service import definitions, delivery
from hostagent.service.context import Context
from hostagent.store import history, records
from tests.unit.builders import at

KEYS = st.sampled_from(["a", "b"])
SIGNALS = st.sampled_from(
    [
        *map(Signal, ["ready", "ready", "done", "done", "failed", "idle", "cancelled", "dialog", "answered", "tool"]),
        Signal("done", tentative=True),
        Signal("done", background=True),
        Signal("note", background=False),
        Signal("failed", transient=True),
        Signal("failed", block="login"),
        Signal("failed", block="limit"),
        Signal("failed", block="limit", resets_wall=5 * HOUR),  # from now
    ]
)
# Owed work is worked on or announced within this time.
BOUND = 31 * 60
# A watched lease is looked at within this time.
LOOK_BOUND = 10 * 60
WATCHED = Lease("w", watch=Watch("https://github.com/acme/app/pull/1"))


def keep_up(record, rules, now):
    """What a pass of the watchdog does before and after its step, for an agent that gives no sign of life."""
    kept = reconcile.keep_up(turns.watch_progress(record, 0, rules, now), True, 0, rules, now)
    return alarms.announce(status.stamp(record, kept, now), rules, now)[0]


def launch(record, rules, now):
    start = runs.Start(f"run{record.history.runs}", "talk", record.conversation.had_turn)
    return runs.open_run(record, start, rules, now)


class Life(RuleBasedStateMachine):
    """What the test expects is kept apart from the record, as the agent and the user would have seen it."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory(dir="/dev/shm")
        self.context = Context(Paths(*[self.folder.name] * 4))
        self.context.now = lambda: at(self.clock, str(self.boots))
        self.rules = self.context.settings
        self.clock = self.boots = self.sent = self.nudges_since_turn = 0
        self.user_stopped = self.removal_due = False
        self.turn_open = self.turn_owed = self.has_background = False
        self.typed, self.reported, self.unread = Counter(), set(), None
        self.run_of_prompt, self.outcomes = {}, Counter()
        self.remarks, self.fetched, self.told = [], set(), Counter()  # on the forge; shown by a look; typed
        self.blind_since, self.woken_at, self.said = None, [], 0

    def teardown(self):
        self.context.db.close()
        self.folder.cleanup()

    def change(self, decide):
        self.record = self.context.change(self.record.id, decide)

    def hear(self, signal):
        self.change(lambda x: turns.hear(x, signal, self.rules, self.now))

    @property
    def now(self):
        return self.context.now()

    @initialize(
        restart=st.sampled_from(["on-failure", "always", "no"]),
        attended=st.booleans(),
        removes=st.booleans(),
        first=st.sampled_from([Lease("a"), WATCHED]),
    )
    def add(self, restart, attended, removes, first):
        spec = Spec("claude", "/", "claude", restart=restart, attended=attended, park_after=600)
        brief = prompt_text.accept(b"brief", Receipt("opening"))
        self.record = definitions.create(
            self.context, Session(0, "s"), spec, first._replace(rm_when_done=removes), brief
        )

    @rule(seconds=st.sampled_from([0, 0, 0, 1, 40, 700, 4000, 90_000]))
    def watchdog(self, seconds):
        self.clock += seconds
        self.change(lambda x: keep_up(x, self.rules, self.now))
        step = reconcile.next_step(self.record, "live", self.rules, self.now)
        if step == "launch":
            assert not self.user_stopped
            self.change(lambda x: launch(x, self.rules, self.now))
        elif step == "deliver" and not reconcile.obstacle(self.record, self.now):
            self.deliver()
        elif step in ("restart", "park", "remove", "forget"):
            self.end_by_itself(step)
        elif step == "stop":
            self.end(Evidence(job="stop"))
        wait = reconcile.next_look(self.record, self.rules, self.now)
        assert wait is None or wait >= 0

    def end_by_itself(self, step):
        """Nothing automatic destroys anything."""
        if self.record.intent.restart != "now":
            assert not (self.turn_open or self.has_background)
            assert not (prompts.having(self.record, "queued") or prompts.having(self.record, "sent"))
        if step != "restart":
            assert all(step == "park" and lease.is_watched for lease in self.record.open_leases)
            assert not self.turn_owed or self.user_stopped or self.record.session.rest == "finished"
        if step == "forget":  # the session lives on for the test, as a new one of the same name would
            assert self.removal_due
            self.removal_due = False
            self.change(lambda x: x.with_intent(remove=None))
        else:
            self.user_stopped = step == "remove"
            self.change(lambda x: endings.request(x, step, ""))

    def deliver(self):
        assert not self.user_stopped
        assert not self.record.run.asking
        owed, texts = debts.unfinished(self.record, self.rules, self.now), []

        def begin(record):
            record, typed = delivery.begin(self.context, record, "terminal")
            texts.append(typed.strip())
            return record

        self.change(begin)
        (self.unread,) = texts
        if self.unread.startswith("This is hostagent, which watches"):
            self.told.update(re.findall(r"remark-[0-9]+", self.unread))
        elif self.unread.startswith("This is hostagent"):
            assert owed
            assert self.turn_owed or self.record.turn != Turn() or debts.unwatched(self.record)
            assert not self.record.turn.block
            self.nudges_since_turn += 1
        else:
            self.typed[self.unread] += 1
            assert self.run_of_prompt.get(self.unread) in (None, self.record.run.token)

    @precondition(lambda self: self.record.run)
    @rule(signal=SIGNALS)
    def agent_says(self, signal):
        run = self.record.run
        self.hear(signal._replace(resets_wall=signal.resets_wall and self.now.wall + signal.resets_wall))
        completes = signal.kind == "done" or (signal.kind == "idle" and run.stopping)
        if completes and not self.record.run.busy and not self.record.nudges.in_a_row:
            self.nudges_since_turn = 0
        if signal.kind in ("done", "cancelled") or completes:  # the only evidence that ends a turn's debt
            self.turn_owed = False
        elif signal.kind in ("failed", "idle") and self.turn_open:
            self.turn_owed = True
        self.turn_open = self.turn_open and signal.kind not in ("done", "failed", "idle", "cancelled")
        self.has_background = self.has_background if signal.background is None else signal.background

    @precondition(lambda self: self.unread)
    @rule(verdict=st.sampled_from(["accepted", "accepted", "accepted", "rejected"]))
    def agent_reads(self, verdict):
        if self.record.run.stopping:
            self.nudges_since_turn = 0
        self.hear(Signal("prompt", prompt=self.unread, tentative=True))
        self.hear(Signal(verdict))
        if verdict == "accepted":
            self.reported.add(prompt_text.fingerprint(self.unread))
            self.turn_open = True
        self.unread = None

    def end(self, evidence):
        held = self.record.open_leases
        self.change(lambda x: endings.close(x, evidence, self.rules, self.now))
        self.outcomes.update(x.id for x in held if not (x.is_watched and self.record.history.outcome == "parked"))
        self.turn_owed |= self.turn_open or (self.has_background and self.record.history.outcome != "exited")
        self.turn_open, self.has_background, self.unread = False, False, None
        assert self.record.intent.stopped == self.user_stopped

    @precondition(lambda self: self.record.run)
    @rule(
        evidence=st.sampled_from(
            [Evidence(0), Evidence(1), Evidence(137, oom=True), Evidence(), Evidence(shutdown=True)]
        ),
        reboot=st.booleans(),
    )
    def run_ends(self, evidence, reboot):
        self.boots += reboot
        self.end(evidence)

    @rule(any_run=st.booleans())
    def send(self, any_run):
        self.sent += 1
        prompt, run = f"prompt {self.sent}", self.record.run
        receipt = prompt_text.accept(prompt.encode(), Receipt("send", any_run=any_run, expires_at=self.clock + 5000))
        try:
            self.change(lambda x: prompts.enqueue(intent.wake(x, "send"), receipt, True, self.now))
        except NotYetError:
            assert not status.comes_back(self.record)
            return
        if run and not any_run and not run.ending and self.record.intent.restart != "now":
            self.run_of_prompt[prompt] = run.token

    @rule(verb=st.sampled_from(["start", "start", "stop", "restart", "restart when idle"]))
    def user_says(self, verb):
        if verb.startswith("restart"):
            if not self.user_stopped and self.record.session.rest != "finished":
                self.change(lambda x: intent.restart(x, verb != "restart", False))
            return
        self.user_stopped = verb == "stop"
        self.change(lambda x: intent.stop(x, "", self.now) if self.user_stopped else intent.start(x, ""))

    @rule(key=KEYS, done=st.booleans())
    def lease(self, key, done):
        if not done:
            self.change(lambda x: leases.take(x, Lease(key, ttl=80_000), "", self.now))
        elif held := leases.find(self.record, key):
            self.change(lambda x: leases.end(x, held, "done", "", self.now))
        self.removal_due = bool(self.record.intent.remove)

    @property
    def watched(self):
        return leases.find(self.record, WATCHED.key)

    @precondition(lambda self: not self.watched)
    @rule()
    def watch(self):
        self.change(lambda x: leases.take(x, WATCHED, "", self.now))
        self.removal_due = bool(self.record.intent.remove)
        self.remarks, self.fetched, self.blind_since, self.woken_at = [], set(), None, []

    @precondition(lambda self: self.watched)
    @rule(
        speakers=st.lists(st.sampled_from(["writer", "writer", "bot", "stranger"]), max_size=2),
        answer=st.sampled_from(["open"] * 6 + ["blind", "blind", "merged"]),
    )
    def forge_is_asked(self, speakers, answer):
        for by in speakers:
            self.said += 1
            self.remarks.append(Item(f"s{self.said}.", "review", f"remark-{self.said}", by=by))
        lease, had_news = self.watched, self.news_on_its_way()
        unseen = [x for x in self.remarks if x.digest not in lease.watch.seen]
        look = Look("down") if answer == "blind" else Look(state=answer, checks="passed", conflict="no", items=unseen)
        self.change(lambda x: looks.take_in(x, lease, look, self.rules, self.now))
        assert bool(self.watched) == (answer != "merged")
        self.removal_due = bool(self.record.intent.remove)
        self.blind_since = (self.clock if self.blind_since is None else self.blind_since) if look.trouble else None
        self.fetched |= {x.name for x in look.items if x.by != "stranger"}
        self.woken_at += [self.clock] * bool(self.news_on_its_way() and not had_news)

    def news_on_its_way(self):
        queued = [x for x in prompts.having(self.record, "queued") if x.kind == "news"]
        return [name for x in queued for name in re.findall(r"remark-[0-9]+", records.prompt_text(self.context.db, x))]

    @invariant()
    def news_is_told_once_or_on_its_way_or_a_person_is_told(self):
        told = self.told + Counter(self.news_on_its_way())
        assert set(told.values()) <= {1}
        assert not told.keys() & {x.name for x in self.remarks if x.by == "stranger"}
        assert sum(x > self.clock - 86400 for x in self.woken_at) <= self.rules.leases_max_wakes
        if not self.watched:
            assert not self.news_on_its_way()
        elif self.fetched - told.keys() and len(self.news_on_its_way()) < 30:
            assert "too-many-wakes" in {x.name for x in alarms.of(self.record, self.rules, self.now)}

    @invariant()
    def a_watched_lease_is_looked_at_and_a_healthy_wait_disturbs_nobody(self):
        record, lease = self.record, self.watched
        if not lease:
            return
        assert watches.next_look(lease, self.rules, self.now) <= self.clock + LOOK_BOUND
        if not watches.due(record, self.rules, self.now):
            assert reconcile.next_look(record, self.rules, self.now) <= LOOK_BOUND
        needs = {x.name for x in alarms.of(record, self.rules, self.now)}
        if self.blind_since is not None and self.clock >= self.blind_since + BOUND:
            assert needs & {"check-failed", "too-many-wakes"}
        if self.clock >= lease.watch.changed_at + self.rules.leases_waiting_after:
            assert needs & {"waiting", "check-failed", "too-many-wakes"}
        elif self.user_stopped or record.session.rest in ("finished", "failed"):
            assert "stranded" in needs
        elif len(owed := debts.of(record, self.rules, self.now)) == 1 and not (self.fetched or lease.watch.failures):
            assert (debts.move(owed), needs & {"stalled", "stranded", "waiting"}) == ("world", set()) or record.run.busy
            assert nudges.refusal(record, self.rules, self.now)

    @invariant()
    def a_prompt_is_typed_at_most_once_and_confirmed_only_if_it_was_taken_up(self):
        assert set(self.typed.values()) <= {1}
        assert len(prompts.having(self.record, "sent")) <= 1
        for _, receipt in history.receipts(self.context.db, 1000):
            assert receipt.state != "confirmed" or receipt.fingerprint in self.reported
        numbers = [int(prompt.split()[1]) for prompt in self.typed if prompt != "brief"]
        assert numbers == sorted(numbers)

    @invariant()
    def each_end_under_a_lease_gives_it_one_outcome(self):
        assert all(len(lease.outcomes) == self.outcomes[lease.id] for lease in self.record.leases)

    @invariant()
    def nudges_are_capped(self):
        assert self.nudges_since_turn <= 3

    @invariant()
    def no_other_request_undoes_a_removal(self):
        assert bool(self.record.intent.remove) == self.removal_due

    @invariant()
    def a_debt_ends_only_on_evidence(self):
        assert debts.unfinished(self.record, self.rules, self.now) or not self.turn_owed

    @invariant()
    def owed_work_is_worked_on_or_announced(self):
        """Left alone, with an agent that never says another word, the watchdog looks only when it has planned to."""
        record, clock = self.record, self.clock
        unfinished = self.turn_open or self.turn_owed
        ended_by_user = self.user_stopped or record.session.rest == "finished"
        waiting = [x for x in record.receipts if x.state in ("queued", "sent")]
        if not (debts.unwatched(record) or waiting or (unfinished and not ended_by_user)):
            return
        while True:
            now = at(clock, str(self.boots))
            record = keep_up(record, self.rules, now)
            if {x.episode for x in alarms.of(record, self.rules, now)} & set(record.session.alarms):
                return
            step, before = reconcile.next_step(record, "live", self.rules, now), record
            if step == "launch":
                record = launch(record, self.rules, now)
            elif step == "restart":
                record = endings.request(record, step, "")
            elif step == "stop":
                record = endings.close(record, Evidence(job="stop"), self.rules, now)
            record = status.stamp(before, record, now)
            wait = 0 if record != before else reconcile.next_look(record, self.rules, now)
            assert wait is not None, "work is owed, nobody has been told, and the watchdog plans no look"
            clock += max(wait, 120) if 0 < wait <= 2 else wait + 0.02  # polls change nothing, so most are skipped
            assert clock <= self.clock + BOUND + 120

    @invariant()
    def every_state_can_be_explained(self):
        assert all(explain.explain(self.record, status.state(self.record), self.rules, self.now).values())


TestLife = Life.TestCase
TestLife.settings = settings(max_examples=150, stateful_step_count=60)
