"""The watchdog's scheduler and pacer."""

import threading
from collections import Counter

import pytest

from hostagent.policy import turns
from hostagent.watchdog import pacing, scheduler
from hostagent.watchdog.scheduler import Scheduler
from tests.support.waiting import until
from tests.unit.builders import SETTINGS, at, defined, launched


class Jobs:
    """Jobs that run until they are let go, on a clock that moves only when the test moves it."""

    def __init__(self, monkeypatch):
        self.clock, self.started, self.again = 0.0, [], None
        self.release = threading.Semaphore(0)
        monkeypatch.setattr(scheduler, "time", self)
        self.scheduler = Scheduler(self.run)

    def monotonic(self):
        return self.clock

    def run(self, key):
        self.started.append(key)
        self.release.acquire()
        if isinstance(self.again, Exception):
            raise self.again
        return self.again

    def dispatch(self, expected):
        wait = self.scheduler.dispatch()
        until(lambda: Counter(self.started) == Counter(expected), lambda: f"{expected}, not {self.started}", 10, 0.001)
        assert len(self.scheduler._running) <= len(expected)
        return wait

    def finish(self):
        self.release.release(len(self.scheduler._running) or 1)
        until(lambda: not self.scheduler._running, "the jobs to end", 10, 0.001)


@pytest.fixture
def jobs(monkeypatch):
    made = Jobs(monkeypatch)
    yield made
    made.release.release(100)


def test_the_earliest_request_for_a_key_counts(jobs):
    for delay in (30, 10, 20):
        jobs.scheduler.request(1, delay)
    assert jobs.dispatch([]) == 10
    jobs.clock = 40
    assert jobs.dispatch([1]) is None


def test_requests_during_a_job_bring_one_more_run_after_it(jobs):
    jobs.scheduler.request(1)
    jobs.dispatch([1])
    for _ in range(3):
        jobs.scheduler.request(1)
    jobs.clock = 5
    assert jobs.dispatch([1]) is None
    jobs.finish()
    assert jobs.dispatch([1, 1]) is None


def test_jobs_that_hang_stop_holding_up_the_others(jobs):
    for key in range(5):
        jobs.scheduler.request(key)
    assert jobs.dispatch([0, 1, 2]) == scheduler.SLOW
    jobs.clock = scheduler.SLOW
    assert jobs.dispatch(range(5)) is None


@pytest.mark.parametrize(("again", "wait"), [(7, 7), (None, None), (ValueError("a bug"), scheduler.AFTER_ERROR)])
def test_a_job_says_when_it_runs_again_and_an_error_costs_one_run(jobs, again, wait):
    jobs.again = again
    jobs.scheduler.request(1)
    jobs.dispatch([1])
    jobs.finish()
    assert jobs.dispatch([1]) == wait


@pytest.fixture
def pacer(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr("hostagent.host.processes.memory_pressure", lambda: 0)
    woken = []
    made = pacing.Pacer(woken.append)
    for number in (1, 2, 3, 4):
        made.note(number, defined(number=number), SETTINGS, at(0))
    return made, woken


def admits(pacer, number, clock):
    return pacer.admit(defined(number=number), SETTINGS, at(clock)) is None


def test_the_first_agent_starts_alone_and_its_readiness_wakes_the_next(pacer):
    pacer, woken = pacer
    assert [admits(pacer, number, 0) for number in (2, 1, 2)] == [False, True, False]
    woken.clear()
    pacer.note(1, turns.become_ready(launched(defined(number=1), at(0)), at(1)), SETTINGS, at(1))
    assert set(woken) == {2, 3, 4}
    assert [admits(pacer, number, 1) for number in (4, 3, 2)] == [False, True, True]


def test_an_agent_that_is_removed_or_never_ready_holds_up_nobody(pacer):
    pacer, woken = pacer
    pacer.note(1, None, SETTINGS, at(0))
    assert 2 in woken
    assert [admits(pacer, 2, 0), admits(pacer, 3, 9), admits(pacer, 3, SETTINGS.start_patience)] == [True, False, True]


def test_nudges_after_a_limit_are_spaced(pacer):
    assert [pacer[0].admit_nudge(at(clock)) for clock in (5, 6, 7, 7)] == [True, False, True, False]
