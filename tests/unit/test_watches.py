"""The decisions about watched leases, and about addresses in a tool's output."""

import contextlib
import email.utils
import json
import sqlite3
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent.forges import checkouts, common
from hostagent.model.forges import Item, Look, address
from hostagent.model.leases import Lease, Watch
from hostagent.model.time import DAY, HOUR
from hostagent.policy import alarms, debts, leases, looks, prompts, pull_requests, watches
from hostagent.store import records
from hostagent.store.database import Database
from tests.support.commands import run
from tests.support.user import ROOT
from tests.unit.builders import SETTINGS, at, defined, hear, launched

URL = "https://github.com/acme/app/pull/5"
GITEA = "http://git.example.invalid:3000/sub/acme/app/pulls/5"
OPEN = Look(state="open", head="a", checks="passed", conflict="no", approved=False)


def watching():
    return launched(defined(lease=Lease("w", watch=Watch(URL))), at(0))


def sees(record, clock, *items, **facts):
    """Take in a look, as the forge's child would give it."""
    seen = record.leases[0].watch.seen.split()
    known = " ".join(x.digest for x in items if x.digest in seen)
    look = OPEN._replace(items=[x for x in items if x.digest not in seen], known=known, **facts)
    return looks.take_in(record, record.leases[0], look, SETTINGS, at(clock))


def delivered(record):
    return record._replace(receipts=()), "".join(x.text for x in prompts.having(record, "queued"))


def needs(record, clock):
    return [x.name for x in alarms.of(record, SETTINGS, at(clock))]


@pytest.mark.parametrize(
    ("output", "found"),
    [
        (f"remote: https://github.com/acme/app/pull/new/fix\r\n{URL}\r\n", {URL: True}),
        (f"\x1b[1m{URL}#issuecomment-1\x1b[0m, ({GITEA}/files).", {URL: False, GITEA: False}),
        (json.dumps({"url": "https://api.github.com/repos/acme/app/pulls/5", "html": f"{URL}\n"}), {URL: False}),
        (json.dumps(GITEA).replace("/", "\\/"), {GITEA: False}),
        ("https://github.com@other.invalid/a/b/pull/1 https://github.com/../b/pull/1 https://github.com/a/pull/1", {}),
    ],
)
def test_addresses_are_found_in_any_output(output, found):
    assert {where.url: alone for where, alone in pull_requests.addresses(output).items()} == found


@given(st.text(), st.text(), st.text())
def test_no_text_reaches_a_query_or_a_prompt_through_an_address_a_name_or_a_link(owner, rest, name):
    for where in pull_requests.addresses(f"https://github.com/a{owner}/b/pull/1{rest}"):
        assert address(where.url) == where
        assert not set(where.url) & set("\"\\ \n{}$'")
    link = common.link(f"https://github.com/acme/app/pull/5{rest}", address(URL))
    assert link.isascii() and link.isprintable() and " " not in link
    assert len(label := common.label(name)) <= 60 and not set(label) & set('"\n<>`@:')


@pytest.mark.parametrize(
    ("created", "facts", "takes"),
    [
        (995, {}, True),
        (995, {"own": False}, False),
        (995, {"made_in": ["/another/session"]}, False),
        (500, {}, False),
        (500, {"made_in": ["/srv"]}, True),
        (50, {"made_in": ["/srv"]}, False),
    ],
)
def test_a_pull_request_is_the_sessions_if_its_account_made_it_just_now(created, facts, takes):
    record = hear(hear(launched(defined(), at(0)), at(100), "prompt"), at(990), "tool")
    record = hear(record, at(1000), "tool", output=json.dumps({"html_url": URL}))  # as an MCP server answers
    assert debts.move(debts.of(record, SETTINGS, at(1000))) == "world"
    look = OPEN._replace(**{"own": True, "created_wall": at(created).wall} | facts)
    record = pull_requests.take_in(record, record.session.sightings[0], look, "k", SETTINGS, at(1001))
    assert (record.session.sightings, [x.watch.pr for x in record.leases]) == ((), [URL] * takes)


@pytest.mark.parametrize("behind", [0, 90, -90])
def test_a_forges_times_are_put_on_this_machines_clock(behind):
    asked = time.time()
    found = common.lag(email.utils.formatdate(asked - behind, usegmt=True), asked)
    assert (found, common.lag(None, asked)) == (pytest.approx(behind, abs=30 if behind else 0), 0)


def test_a_commit_belongs_to_the_worktree_that_made_it(tmp_path):
    script = """git init -q main; cd main; git commit -qm one --allow-empty; git worktree add -q ../own; cd ../own
        git commit -qm two --allow-empty; git rev-parse HEAD
        git -C ../main merge -q own; git worktree add -q ../later"""
    who = {f"GIT_{role}_{part}": "a" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    head = run("/bin/sh", "-ec", script, cwd=tmp_path, env={"PATH": "/usr/bin:/bin", **who}).stdout.strip()
    folders = [str(tmp_path / name) for name in ("main", "own", "later", "missing")]
    assert checkouts.committed_in(head, folders, 30) == folders[1:2]


@pytest.mark.parametrize(("command", "wakes"), [("gh pr comment 5 -F notes", 0), ("./answer >/dev/null", 1)])
def test_an_agent_that_answers_every_prompt_with_a_comment_makes_no_loop(command, wakes):
    record, told = watching(), []
    for clock in range(100, 600, 100):
        said = Item(f"s{clock}", "comment", "me", wall=at(clock + 5).wall, by="own")
        record = sees(hear(record, at(clock), "prompt"), clock + 6, said)  # its tool is still running
        record = hear(hear(record, at(clock + 10), "tool", command=command), at(clock + 20), "done")
        record, text = delivered(sees(record, clock + 30, said))
        told += filter(None, [text])
    assert len(told) == wakes
    assert "commented" in delivered(sees(record, 700, Item("s1", "comment", "me", wall=at(650).wall, by="own")))[1]


def test_a_bot_that_answers_every_push_is_stopped_until_a_person_speaks():
    record, told = watching(), []
    for number in range(5):
        review = Item(f"s{number}", "review", "lint (bot)", by="bot")
        record, text = delivered(sees(record, number * DAY, review, head=str(number)))
        told.append(bool(text))
    assert (told, needs(record, 4 * DAY)) == ([True] * 3 + [False] * 2, ["too-many-wakes"])
    renewed = leases.renew(record, "w", None, "by the agent", at(4 * DAY))
    assert not delivered(sees(renewed, 4 * DAY, review))[1]
    record, text = delivered(sees(record, 4 * DAY, review, Item("s9", "comment", "alice")))
    assert ("lint (bot) reviewed" in text, "alice commented" in text, needs(record, 4 * DAY)) == (True, True, [])


def test_news_that_waits_is_one_prompt_and_stays_true():
    failed = Item("c1", "check", "tests")
    record = sees(sees(watching(), 1, failed), 2, failed, Item("s1", "comment", "alice"), conflict="yes")
    assert [len(record.receipts), len(record.leases[0].watch.wakes), delivered(record)[1].count("\n- ")] == [1, 1, 3]
    assert debts.move(debts.of(record, SETTINGS, at(2))) == "agent"
    record = sees(record, 3, head="b", checks="pending")
    assert delivered(record)[1].count("\n- ") == 1
    assert delivered(sees(record, 4, state="closed"))[1] == ""


def test_a_passing_sign_of_a_conflict_is_none_and_a_lasting_one_joins_the_other_news():
    said = Item("s1", "comment", "alice")
    record = sees(sees(watching(), 0, conflict="maybe"), 60)
    record = sees(sees(record, 120, said, conflict="maybe"), 121, said, conflict="maybe")
    assert record.receipts == ()
    record, text = delivered(sees(record, 131, said, conflict="maybe"))
    assert ("conflict" in text, "alice" in text) == (True, True)
    assert sees(sees(record, 200, conflict=None), 300, conflict="yes", head="b").receipts == ()


def test_a_watch_slows_down_backs_off_and_tells_of_a_long_wait():
    def gap(record, clock, boot="first"):
        return watches.next_look(record.leases[0], SETTINGS, at(clock, boot)) - clock

    record = sees(watching(), 0)
    assert [gap(sees(record, clock), clock) for clock in (60, HOUR, DAY)] == [60, 120, 300]
    assert (gap(record, 1, "second") < 0, needs(record, 3 * DAY - 1), needs(record, 3 * DAY)) == (True, [], ["waiting"])
    gaps = []
    for clock in range(4):
        record = sees(record, clock, state=None, trouble="down")
        gaps.append(gap(record, clock))
    assert (gaps, needs(record, 899), needs(record, 900)) == ([120, 240, 480, 600], [], ["check-failed"])
    assert gap(sees(record, 9, state=None, trouble="limit", retry_after=HOUR), 9) == HOUR


@pytest.mark.parametrize(("more", "is_watched"), [("", True), (" && deploy", False)])
def test_an_automatic_lease_of_the_released_store_becomes_a_watched_one(tmp_path, more, is_watched):
    check = f"""gh pr view {URL} --json state | grep -Eq '"(MERGED|CLOSED)"'{more}"""
    with contextlib.closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as raw:
        raw.executescript((ROOT / "tests/unit/stores/1.sql").read_text())
        raw.execute("UPDATE leases SET fields = json_set(fields, '$.done_when', ?)", (check,))
    with contextlib.closing(Database(str(tmp_path / "store.db"), "boot")) as db:
        record = records.named(db, "api")
        (lease,) = record.open_leases
        assert (lease.watch.pr, lease.done_when) == ((URL, None) if is_watched else (None, check))
        assert (lease.rm_when_done, lease.watch.vouched) == (True, False)
        assert (watches.due(record, SETTINGS, db.now()), records.with_watches(db)) == (
            ([lease], [record]) if is_watched else ([], [])
        )
        assert debts.of_lease(record, lease, SETTINGS, db.now()).move == ("world" if is_watched else "agent")
