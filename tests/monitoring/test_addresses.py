"""Which address each user of a box gets."""

import ipaddress

from hypothesis import example, given
from hypothesis import strategies as st

from hostagent.policy.metrics_addresses import FIRST_ADDRESS, candidates, holder, own, target

# Near each other, apart by a power of two, or anywhere.
UIDS = st.one_of(st.integers(0, 1010), st.integers(0, 31).map(lambda bit: 1000 + 2**bit), st.integers(0, 2**32 - 2))


@given(UIDS)
@example(2**32 - 2)
def test_an_own_address_is_on_loopback_below_the_ephemeral_ports_and_gives_its_uid_back(uid):
    host, port = own(uid).split(":")
    assert ipaddress.ip_address(host) in ipaddress.ip_network("127.64.0.0/10")
    assert 20747 <= int(port) < 32768
    assert (int(port) - 20747) * 2**22 + int(ipaddress.ip_address(host)) % 2**22 == uid


@given(st.lists(UIDS, min_size=1, max_size=6, unique=True), st.randoms())
def test_users_keep_distinct_addresses_in_whatever_order_they_start(uids, random):
    listed = {}
    for uid in uids:
        listed[uid] = candidates("auto", uid, listed)[0]
    assert listed[uids[0]] == FIRST_ADDRESS
    assert len(set(listed.values())) == len(uids)
    if len(uids) > 1:
        del listed[random.choice(uids)]
    assert {uid: candidates("auto", uid, listed) for uid in listed} == {uid: [x] for uid, x in listed.items()}


def test_without_a_list_the_uid_decides():
    assert candidates("auto", 1000, None) == [FIRST_ADDRESS]
    assert candidates("auto", 1001, None) == ["127.64.3.233:20747"]


def test_a_chosen_address_is_tried_alone_and_may_be_another_users():
    listed = {1000: FIRST_ADDRESS}
    assert candidates("0.0.0.0:19747", 1001, listed) == ["0.0.0.0:19747"]
    assert (holder("0.0.0.0:19747", 1001, listed), holder("0.0.0.0:19747", 1000, listed)) == (1000, None)
    assert target("[::]:1") == "[::1]:1"
