"""Pull requests on GitHub, in one query for all of an account's."""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from hostagent.forges import accounts, common
from hostagent.forges.common import BlindError
from hostagent.forges.gh import Gh
from hostagent.model.forges import Address, Ask, Item, Look, Standing, address

MOST_PAGES = 20

_ORIGIN = "state headRefOid createdAt viewerDidAuthor"
_SAID = "fragment Said on Comment { id body createdAt viewerDidAuthor authorAssociation author { __typename login } }"
_EARLIER = "pageInfo { hasPreviousPage startCursor }"
_LISTS = {
    "reviews": _EARLIER + " nodes { ...Said url state submittedAt authorCanPushToRepository commit { oid } }",
    "comments": _EARLIER + " nodes { ...Said url }",
}
_CHECKS = """commits(last: 1) { nodes { commit { oid statusCheckRollup { contexts(first: 100%s) {
  pageInfo { hasNextPage endCursor }
  nodes { __typename
    ... on CheckRun { id name status conclusion startedAt detailsUrl
      checkSuite { workflowRun { event workflow { name } } } }
    ... on StatusContext { context state createdAt targetUrl } } } } } } }"""
# A comment on the code always belongs to a review, so a thread that does not fit here is still heard of.
_WATCHED = f"""fragment Watched on PullRequest {{ {_ORIGIN} isDraft mergeable reviewDecision {_CHECKS % ""}
  reviews(last: 50) {{ {_LISTS["reviews"]} }}
  comments(last: 50) {{ {_LISTS["comments"]} }}
  reviewThreads(last: 50) {{ nodes {{ comments(last: 5) {{ nodes {{ ...Said url state }} }} }} }} }}"""

_STATES: dict[str, Literal["open", "merged", "closed"]] = {"OPEN": "open", "MERGED": "merged", "CLOSED": "closed"}
_CONFLICTS: dict[str, Literal["no", "yes"]] = {"MERGEABLE": "no", "CONFLICTING": "yes"}
_REVIEWS = {"CHANGES_REQUESTED": "changes", "APPROVED": "approval", "COMMENTED": "review"}
# A job that runs out of time counts as cancelled.
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE", "CANCELLED")
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")


def _field(alias: str, where: Address, fields: str) -> str:
    owner, name = where.repository.split("/")
    pull = f"pullRequest(number: {where.number}) {{ {fields} }}"
    return f'{alias}: repository(owner: "{owner}", name: "{name}") {{ {pull} }}'


def look(asks: Sequence[Ask], timeout: float) -> list[Look]:
    """Look at pull requests on one host."""
    places = [address(ask.url) for ask in asks]
    refusals = [accounts.refusal(where, ask.vouched, os.environ) for ask, where in zip(asks, places, strict=True)]
    allowed = [index for index, refusal in enumerate(refusals) if refusal is None]
    gh = Gh(places[0].host, any(ask.vouched for ask in asks), timeout)
    fields = [_field(f"p{x}", places[x], "...Watched" if asks[x].key else _ORIGIN) for x in allowed]
    fragments = _WATCHED + _SAID if any(asks[x].key for x in allowed) else ""
    answer: list[Any] = []

    def ask_all() -> Look:
        answer.extend(gh.query("\n".join(fields), fragments))
        return Look()

    def read(index: int) -> Look:
        data, errors = answer
        own_errors = [x for x in errors if (x.get("path") or [""])[0] == f"p{index}"]
        pull = (data[f"p{index}"] or {}).get("pullRequest")
        if pull is None and any(x.get("type") in ("NOT_FOUND", "FORBIDDEN") for x in own_errors):
            return Look("GitHub does not show this pull request to gh's account", "not-found")
        return _Pull(gh, asks[index], pull, own_errors).look()

    failure = common.attempt(ask_all) if allowed else Look()
    looks = [
        refusal or (common.attempt(functools.partial(read, index)) if answer else failure)
        for index, refusal in enumerate(refusals)
    ]
    return [x._replace(cost=gh.points / len(looks)) for x in looks]


@functools.cache
def _may_write(gh: Gh, repository: str, login: str) -> bool | None:
    """Return whether an account may write to a repository. GitHub tells only those who may write themselves."""
    status, body = gh.call(f"repos/{repository}/collaborators/{login}/permission")
    return None if status == 403 else status == 200 and body["permission"] in ("admin", "maintain", "write")


class _Pull:
    def __init__(self, gh: Gh, ask: Ask, pull: Any, errors: list[Any]) -> None:
        self._gh, self._ask, self._pull, self._where = gh, ask, pull, address(ask.url)
        self._unreadable = {part for error in errors for part in error["path"][2:3]}

    def look(self) -> Look:
        pull = self._pull
        created = common.wall(pull["createdAt"], self._gh.lag)
        seen = Look(
            state=_STATES[pull["state"]],
            head=pull["headRefOid"],
            own=bool(pull["viewerDidAuthor"]),
            created_wall=created,
        )
        if seen.state != "open" or not self._ask.key:
            return seen
        checks, remarks = common.attempt(self._checks), common.attempt(self._remarks)
        conflict = _CONFLICTS.get(pull["mergeable"])
        unknown = "" if conflict else "GitHub does not know yet whether it can be merged"
        return seen._replace(
            trouble=checks.trouble or remarks.trouble or unknown,
            retry_after=max(checks.retry_after, remarks.retry_after),
            checks=checks.checks,
            conflict=conflict,
            approved=remarks.approved and not pull["isDraft"],
            items=[*checks.items, *remarks.items],
            known=f"{checks.known} {remarks.known}",
        )

    def _more(self, fields: str, fragments: str = "") -> Any:
        data, errors = self._gh.query(_field("p", self._where, fields), fragments)
        if errors:
            raise BlindError(Look("GitHub has not given all of a long list"))
        return data["p"]["pullRequest"]

    def _runs(self) -> Iterator[Any]:
        page = self._pull
        for _ in range(MOST_PAGES):
            commit = page["commits"]["nodes"][0]["commit"]
            if commit["oid"] != self._pull["headRefOid"]:
                raise BlindError(Look("GitHub does not show the checks of the current head yet"))
            if commit["statusCheckRollup"] is None:
                return
            contexts = commit["statusCheckRollup"]["contexts"]
            yield from contexts["nodes"]
            if not contexts["pageInfo"]["hasNextPage"]:
                return
            page = self._more(_CHECKS % f', after: "{contexts["pageInfo"]["endCursor"]}"')
        raise BlindError(Look("it has too many checks to read"))

    def _checks(self) -> Look:
        """Read the latest run of each check. A token without the Checks permission still gets commit statuses."""
        latest: dict[object, Any] = {}
        is_whole = "commits" not in self._unreadable
        unreadable = "gh's token cannot read its checks"
        try:
            runs = list(filter(None, self._runs()))
        except TypeError:  # a null has taken the place of the whole list
            return Look(unreadable)
        for run in sorted(runs, key=lambda x: x.get("startedAt") or x.get("createdAt") or "~"):
            workflow = (run.get("checkSuite") or {}).get("workflowRun")
            latest[run.get("name"), run.get("context"), ascii(workflow)] = run
        items, results = [], set()
        for run in latest.values():
            results.add(result := run.get("conclusion") or run.get("state"))
            if result in _FAILED:
                name, url = run.get("name") or run["context"], run.get("detailsUrl") or run.get("targetUrl")
                digest = common.digest("check", self._pull["headRefOid"], name, url, run.get("id"))
                items.append(Item(digest, "check", common.label(name), common.link(url, self._where)))
        found = common.of_checks(items, bool(results), results <= set(_PASSED), self._ask)
        return found if is_whole else found._replace(checks=None, trouble=unreadable)

    def _list(self, name: str) -> list[Any]:
        """Return reviews or comments, oldest first, back to one that has been seen or is too old to be news."""
        page = self._pull[name]
        nodes = list(page["nodes"])
        for _ in range(MOST_PAGES):
            if not page["pageInfo"]["hasPreviousPage"] or common.digest("said", nodes[0]["id"]) in self._ask.seen:
                break
            if common.wall(nodes[0]["createdAt"], self._gh.lag) < self._ask.since_wall - 1:
                break
            fields = f'{name}(last: 100, before: "{page["pageInfo"]["startCursor"]}") {{ {_LISTS[name]} }}'
            page = self._more(fields, _SAID)[name]
            nodes[:0] = page["nodes"]
        return nodes

    def _remarks(self) -> Look:
        if self._unreadable & {*_LISTS, "reviewThreads"}:
            return Look("gh's token cannot read its reviews and comments")
        pull = self._pull
        reviews = [x for x in self._list("reviews") if x["state"] != "PENDING"]
        inline = [x for thread in pull["reviewThreads"]["nodes"] for x in thread["comments"]["nodes"]]
        writers = {_login(x) for x in reviews if x["authorCanPushToRepository"]}
        last = common.verdicts((_login(x), _REVIEWS.get(x["state"], "")) for x in reviews if _login(x) in writers)
        remarks = [
            *((x, _REVIEWS.get(x["state"], "")) for x in reviews),
            *((x, "review") for x in inline if x["state"] != "PENDING"),
            *((x, "comment") for x in self._list("comments")),
        ]
        items, known, blind = [], [], Look()
        for node, kind in remarks:
            digest, body = common.digest("said", node["id"]), node["body"] or ""
            # A reply in a thread comes with a review that has no text, and the reply itself speaks for both.
            is_bare = kind in ("approval", "review") and not body.strip() and node["viewerDidAuthor"]
            if digest in self._ask.seen or is_bare or not common.says_something(kind, body, node["viewerDidAuthor"]):
                known.append(digest)
                continue
            wall = common.wall(node.get("submittedAt") or node["createdAt"], self._gh.lag)
            on_head = (node.get("commit") or {}).get("oid") == pull["headRefOid"]
            stands = kind == "changes" and on_head and last.get(_login(node)) == "changes"
            if common.is_history(wall, stands, self._ask):
                known.append(digest)
                continue
            try:
                by = self._standing(node, kind, writers)
            except BlindError as error:
                blind = error.look
                continue
            url = common.link(node["url"], self._where)
            items.append(Item(digest, common.KINDS[kind], common.label(_login(node)), url, wall, by, stands))
        approved = pull["reviewDecision"] == "APPROVED" if pull["reviewDecision"] else common.is_approved(last)
        return Look(blind.trouble, None, blind.retry_after, approved=approved, items=items, known=" ".join(known))

    def _standing(self, node: Any, kind: str, writers: set[str]) -> Standing:
        """Return who has spoken. No association but OWNER proves write access, and a member may show as CONTRIBUTOR."""
        author = node["author"]
        if node["viewerDidAuthor"]:
            return "own"
        if author is None or not re.fullmatch(r"[\w-]+(?:\[bot\])?", author["login"]):
            return "stranger"
        if author["__typename"] == "Bot":
            return "stranger" if kind == "comment" else "bot"
        if author["login"] in writers or node["authorAssociation"] == "OWNER":
            return common.writer(author["login"])
        if "authorCanPushToRepository" in node:
            return "stranger"
        may_write = _may_write(self._gh, self._where.repository, author["login"])
        if may_write is None and node["authorAssociation"] in ("MEMBER", "COLLABORATOR", "CONTRIBUTOR"):
            return "unproven"
        return common.writer(author["login"]) if may_write else "stranger"


def _login(node: Any) -> str:
    """Return an author's name. A bot and a person may have the same login."""
    author = node["author"] or {"login": "ghost", "__typename": "User"}
    return str(author["login"]) + (" (bot)" if author["__typename"] == "Bot" else "")
