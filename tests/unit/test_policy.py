"""The decisions, one at a time."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent.model.leases import Lease
from hostagent.model.observation import Evidence
from hostagent.model.prompts import Receipt
from hostagent.model.time import DAY, HOUR
from hostagent.policy import endings, intent, leases, nudges, pacing, prompts, reconcile, status
from hostagent.policy.pacing import Starter
from tests.unit.builders import SETTINGS, at, defined, hear, launched, running


def close(record, now, exits_quietly=False, **evidence):
    return endings.close(record, Evidence(**evidence), SETTINGS, now, exits_quietly)


@pytest.mark.parametrize(
    ("evidence", "outcome", "states"),  # the state under on-failure, on-abnormal, always and no
    [
        ({"status": 0}, "exited", "finished finished queued finished"),
        ({"status": 3}, "died:3", "queued failed queued failed"),
        ({"status": 137}, "died:137", "queued queued queued failed"),
        ({"status": 137, "oom": True}, "oom", "queued queued queued failed"),
        ({"status": 0, "shutdown": True, "job": "stop"}, "shutdown", "queued queued queued failed"),
        ({}, "vanished", "queued queued queued failed"),
        ({"job": "restart"}, "restarted", "queued queued queued queued"),
        ({"job": "stop"}, "stopped", "stopped stopped stopped stopped"),
    ],
)
def test_the_table_of_endings(evidence, outcome, states):
    for policy, state in zip(("on-failure", "on-abnormal", "always", "no"), states.split(), strict=True):
        record = close(running(restart=policy), at(5), **evidence)
        assert ([name for name, _ in record.leases[0].outcomes], status.state(record)) == ([outcome], state)
        assert bool(status.stranded(record)) == (state != "queued")


def test_exit_0_proves_nothing_for_an_agent_that_owes_work_and_exits_so_on_a_signal():
    assert close(running(), at(5), exits_quietly=True, status=0).history.outcome == "died:0"
    assert close(launched(defined(), at(0)), at(5), exits_quietly=True, status=0).history.outcome == "exited"


def test_dying_65_seconds_after_each_start_brings_growing_delays_and_a_signal():
    record, clock, waits = defined(), 0, []
    for _ in range(12):
        record = close(launched(record, at(clock)), at(clock + 65), status=1)
        waits.append((record.backoff.retry_at or clock + 65) - clock - 65)
        clock += 65 + waits[-1]
    assert waits == [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    assert status.crash_looping(record)
    assert reconcile.next_step(record, None, SETTINGS, at(clock - 1)) == "rest"
    assert reconcile.next_step(record, None, SETTINGS, at(clock - 1, "second")) == "launch"
    assert close(launched(record, at(clock)), at(clock + HOUR), status=1).backoff.retry_at is None


def test_nothing_is_launched_over_a_run_that_is_not_closed():
    for phase in ("prepared", "void", "starting", "over"):
        assert reconcile.next_step(running(), phase, SETTINGS, at(5)) == "close"


@given(st.floats(-1e9, 1e9))
def test_a_jump_of_the_wall_clock_expires_nothing_and_stalls_nothing(jump):
    record = launched(defined(lease=Lease("pr-1", ttl=HOUR)), at(0))
    later = reconcile.keep_up(record, True, 0, SETTINGS._replace(nudge_stalled=True), at(60, wall=1e9 + jump))
    assert later == record
    assert leases.expire(record, at(HOUR)).leases[0].state == "expired"


def test_ten_nudges_a_day_even_if_each_brings_a_turn():
    record, sent = running(), 0
    for hour in range(1, 24):
        now = at(hour * HOUR)
        record = launched(close(record, now, status=1), now)
        if nudges.is_due(record, SETTINGS, now):
            record, sent = hear(nudges.spend(record, now)[0], now, "prompt", "done"), sent + 1
    assert sent == 10
    assert nudges.is_due(record, SETTINGS, at(DAY + 2 * HOUR))


def test_a_limit_with_a_known_end_outlasts_a_reboot_and_then_brings_one_nudge():
    record = hear(running(), at(1), "prompt", "failed", block="limit", resets_wall=at(HOUR).wall)
    record = launched(close(record, at(2, "second")), at(2, "second"))
    assert (status.block(record), reconcile.due(record, SETTINGS, at(3))) == ("limit", None)
    after = at(HOUR + 10)
    assert reconcile.due(nudges.review(record, 0, SETTINGS, after), SETTINGS, after) == "nudge"


def test_a_failure_that_is_reported_after_the_status_has_gone_idle_still_counts():
    record = launched(close(hear(running(), at(1), "prompt", "done"), at(2)), at(3))
    record = hear(record, at(4), "prompt", "idle", "failed")
    assert (status.resumed_idle(record), record.turn.failed) == (True, True)


def test_rm_when_done_waits_for_every_lease():
    record = leases.take(defined(lease=Lease("a", rm_when_done=True)), Lease("b"), "", at(1))
    record = leases.end(record, leases.find(record, "a"), "done", "", at(2))
    assert record.intent.remove is None
    record = leases.end(record, leases.find(record, "b"), "done", "", at(3))
    assert reconcile.next_step(record, None, SETTINGS, at(4)) == "forget"


def test_a_start_during_a_stop_brings_it_back():
    record = intent.start(intent.stop(running(), "a test", at(1)), "a test")
    assert status.state(close(record, at(2), job="stop")) == "queued"


starters = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from("ab"), st.none() | st.floats(0, 100), st.booleans()), max_size=12
).map(
    lambda rows: [
        Starter((rank, n), backend, started, ready and started is not None)
        for n, (rank, backend, started, ready) in enumerate(rows)
    ]
)


@given(starters, st.floats(0, 100), st.integers(1, 8))
def test_pacing_never_exceeds_its_limit_and_never_stalls(everyone, pressure, cores):
    def starting():
        return [
            x
            for x in everyone
            if x.started_at is not None and not x.ready and 100 - x.started_at < SETTINGS.start_patience
        ]

    before, waiting = len(starting()), [x for x in everyone if x.started_at is None]
    for waiter in reversed(waiting):
        if waiter in pacing.queue(everyone, pressure, cores, SETTINGS, 100).admitted:
            everyone[everyone.index(waiter)] = waiter._replace(started_at=100)
    limit = 1 if pressure > SETTINGS.start_max_memory_pressure else SETTINGS.start_parallel
    assert len(starting()) <= max(limit, before)
    assert starting() or not waiting
    queue = pacing.queue(everyone, pressure, cores, SETTINGS, 100)
    assert queue.head == min((x for x in everyone if x.started_at is None and x not in queue.admitted), default=None)
    if waiting and not before:
        assert min(waiting) not in everyone


@pytest.mark.parametrize(("cores", "age", "admitted"), [(2, 0.5, 0), (2, 1.5, 2), (3, 0.5, 1), (16, 0.5, 2)])
def test_agents_get_a_core_each_at_first_and_a_slow_one_does_not_keep_it(cores, age, admitted):
    everyone = [Starter((1, n), "a", started, n == 0) for n, started in enumerate([0, 5, 5, None, None, None])]
    assert len(pacing.queue(everyone, 0, cores, SETTINGS, 5 + age).admitted) == admitted


def test_late_news_of_a_stop_does_not_undo_a_later_start():
    down = close(running(), at(1), status=1)
    assert intent.stop_while_down(down, at(2)).intent.stopped
    started = intent.start(intent.stop(down, "a test", at(2)), "a test")
    assert intent.stop_while_down(started, at(3)) == started


def test_a_session_keeps_its_place_in_its_group_while_it_starts():
    def waiting(number):
        record = prompts.enqueue(defined(number=number), Receipt("opening", any_run=True), False, at(number))
        return reconcile.hold(record, reconcile.Hold("no place", for_slot=True), SETTINGS, at(number))

    first, second = reconcile.hold(launched(waiting(1), at(3)), reconcile.Hold(), SETTINGS, at(4)), waiting(2)
    assert [pacing.has_slot(x, [first, second], 1) for x in (first, second)] == [True, False]
    stuck = reconcile.hold(first, reconcile.Hold("a draft"), SETTINGS, at(100))
    assert pacing.has_slot(second, [stuck, second], 1)
