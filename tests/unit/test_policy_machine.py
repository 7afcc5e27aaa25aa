"""Any sequence of verbs, signals, ends and reboots keeps the guarantees. The store is the real one."""

import tempfile
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from hostagent.host.paths import Paths
from hostagent.model.errors import NotYetError
from hostagent.model.observation import Evidence, Signal
from hostagent.model.session import Session, Spec
from hostagent.model.work import Lease, Receipt
from hostagent.policy import endings, explain, leases, prompt_text, prompts, reconcile, runs, status, turns
from hostagent.service import definitions, delivery
from hostagent.service.context import Context
from hostagent.store import history
from tests.unit.builders import at

KEYS = st.sampled_from(["a", "b"])


class Life(RuleBasedStateMachine):
    """What the test expects is kept apart from the record, as the agent and the user would have seen it."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory(dir="/dev/shm")
        self.context = Context(Paths(*[self.folder.name] * 4))
        self.context.now = lambda: at(self.clock, str(self.boots))
        self.clock = self.boots = self.sent = 0
        self.user_stopped = False
        self.typed, self.reported, self.unread = Counter(), set(), None
        self.run_of_prompt, self.outcomes, self.nudges_since_turn = {}, Counter(), 0

    def teardown(self):
        self.context.db.close()
        self.folder.cleanup()

    def change(self, decide):
        self.record = self.context.change(self.record.session.id, decide)

    @property
    def now(self):
        return self.context.now()

    @initialize(restart=st.sampled_from(["on-failure", "always", "no"]), attended=st.booleans())
    def add(self, restart, attended):
        spec = Spec("claude", "/", "claude", restart=restart, attended=attended, park_after=600)
        self.record = definitions.create(
            self.context, Session(0, "s"), spec, Lease("a"), prompt_text.accept(b"brief", Receipt("opening"))
        )

    @rule(seconds=st.sampled_from([0, 0, 1, 40, 700, 90_000]))
    def watchdog(self, seconds):
        self.clock += seconds
        rules = self.context.settings
        self.change(lambda x: reconcile.keep_up(x, True, 0, rules, self.now))
        step = reconcile.next_step(self.record, "live", rules, self.now)
        if step == "launch":
            assert not self.user_stopped
            self.change(lambda x: runs.open_run(x, f"run{x.session.runs}", "talk", x.session.had_turn, self.now))
        elif step == "deliver" and not reconcile.obstacle(self.record):
            self.deliver()
        elif step in ("restart", "park"):
            assert step == "restart" or not status.owes_work(self.record)
            self.change(lambda x: reconcile.end_run(x, step, ""))
        elif step == "stop":
            self.end(Evidence(job="stop"))
        wait = reconcile.next_look(self.record, rules, self.now)
        assert wait is None or wait >= 0

    def deliver(self):
        assert not self.user_stopped
        assert not self.record.run.asking
        owed, texts = status.owes_work(self.record), []

        def begin(record):
            record, typed = delivery.begin(self.context, record, at_launch=False)
            texts.append(typed.strip())
            return record

        self.change(begin)
        (self.unread,) = texts
        if self.unread.startswith("This is hostagent"):
            assert owed
            assert not self.record.session.block
            self.nudges_since_turn += 1
        else:
            self.typed[self.unread] += 1
            assert self.run_of_prompt.get(self.unread) in (None, self.record.run.token)

    @precondition(lambda self: self.record.run)
    @rule(kind=st.sampled_from(["ready", "ready", "done", "done", "failed", "idle", "dialog", "tool"]))
    def agent_says(self, kind):
        if kind == "done" and self.record.run.busy:
            self.nudges_since_turn = 0
        self.change(lambda x: turns.hear(x, Signal(kind), self.context.settings, self.now))

    @precondition(lambda self: self.unread)
    @rule()
    def agent_accepts(self):
        self.reported.add(prompt_text.fingerprint(self.unread))
        self.change(lambda x: turns.hear(x, Signal("prompt", prompt=self.unread), self.context.settings, self.now))
        self.unread = None

    def end(self, evidence):
        self.outcomes.update(lease.id for lease in self.record.open_leases)
        was_busy, self.unread = self.record.run.busy, None
        self.change(lambda x: endings.close(x, evidence, self.context.settings, self.now))
        assert status.owes_work(self.record) or not was_busy
        assert self.record.session.stopped == self.user_stopped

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
        receipt = prompt_text.accept(prompt.encode(), Receipt("send", any_run=any_run, expires_at=self.clock + 1000))
        try:
            self.change(lambda x: prompts.enqueue(runs.wake(x, "send"), receipt, True, self.now))
        except NotYetError:
            assert not status.comes_back(self.record)
            return
        if run and not any_run and not run.ending and self.record.session.wish != "restart":
            self.run_of_prompt[prompt] = run.token

    @rule(verb=st.sampled_from(["start", "start", "stop", "restart"]))
    def user_says(self, verb):
        if verb == "restart":
            if not self.user_stopped and self.record.session.rest != "finished":
                self.change(lambda x: runs.restart(x, False, False))
            return
        self.user_stopped = verb == "stop"
        self.change(lambda x: runs.stop(x, "", self.now) if self.user_stopped else runs.start(x, ""))

    @rule(key=KEYS, done=st.booleans())
    def lease(self, key, done):
        if not done:
            self.change(lambda x: leases.take(x, Lease(key, ttl=80_000), "", self.now))
        elif held := leases.find(self.record, key):
            self.change(lambda x: leases.end(x, held, "done", "", self.now))

    @invariant()
    def a_prompt_is_typed_at_most_once_and_confirmed_only_by_the_agent(self):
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
    def owed_work_never_goes_quiet(self):
        later = at(self.clock + self.context.settings.stalled_after + 1)
        if self.record.open_leases and not status.works(self.record):
            assert status.alarms(self.record, self.context.settings, later)

    @invariant()
    def every_state_can_be_explained(self):
        assert all(explain.explain(self.record, status.state(self.record), self.context.settings, self.now).values())


TestLife = Life.TestCase
TestLife.settings = settings(max_examples=100, stateful_step_count=60)
