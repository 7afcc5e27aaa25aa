"""Pull requests on Gitea and Forgejo, through their API."""

import functools
import http.client
import json
import os
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urljoin

from hostagent.forges import accounts, common
from hostagent.forges.common import BlindError
from hostagent.model.forges import Ask, Item, Look, Standing, address
from hostagent.model.time import HOUR, MINUTE

MOST_PAGES = 40
_PAGE = 50
_LARGEST_ANSWER = 32 << 20
_REVIEWS = {"REQUEST_CHANGES": "changes", "APPROVED": "approval", "COMMENT": "review"}
_ACTIONS_USER = -2


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would take the token along to any host."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class _Server:
    def __init__(self, base: str, timeout: float) -> None:
        self._api, self._timeout = f"{base}/api/v1/", timeout
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._down: Look | None = None
        self._total: str | None = None
        self.lag = 0.0
        self.remembered = functools.cache(self.get)

    def get(self, path: str, redirects: int = 3) -> Any:
        """Return the body of an answer, or None if the thing is missing or forbidden."""
        if self._down:
            raise BlindError(self._down)
        url, asked_wall = self._api + path, time.time()
        request = urllib.request.Request(url, headers={"Authorization": f"token {os.environ['GITEA_TOKEN'].strip()}"})
        try:
            with self._opener.open(request, timeout=self._timeout) as answer:
                self.lag, self._total = common.lag(answer.headers["Date"], asked_wall), answer.headers["X-Total-Count"]
                return json.loads(answer.read(_LARGEST_ANSWER))
        except urllib.error.HTTPError as error:
            moved = urljoin(url, error.headers.get("Location", ""))
            if 300 < error.code < 400 and moved.startswith(self._api) and redirects:  # a repository was renamed
                return self.get(moved.removeprefix(self._api), redirects - 1)
            if error.code in (403, 404):
                return None
            if error.code == 405:  # a person's repository has no teams
                return []
            if error.code == 401:
                self._down = Look("the server has refused GITEA_TOKEN", "logged-out")
            elif error.code == 429:
                asked = error.headers.get("Retry-After", "")
                wait = min(float(asked), HOUR) if asked.isdigit() else MINUTE
                self._down = Look("the account has hit the server's rate limit", retry_after=wait)
            raise BlindError(self._down or Look(f"the server answered with HTTP {error.code}")) from None
        except (OSError, http.client.HTTPException) as error:
            self._down = Look(f"the server gave no answer: {getattr(error, 'reason', error)}")
            raise BlindError(self._down) from None

    def pages(self, path: str, what: str, within: str = "") -> list[Any]:
        """Return a whole list. A server may allow shorter pages than were asked for, or give all at once."""
        found: list[Any] = []
        for number in range(1, MOST_PAGES):
            if (answer := self.get(f"{path}?limit={_PAGE}&page={number}")) is None:
                raise BlindError(Look(f"GITEA_TOKEN cannot read its {what}"))
            known = {x["id"] for x in found}
            page = [x for x in (answer[within] if within else answer) or [] if x["id"] not in known]
            found += page
            if not page or (not within and self._total == str(len(found))):
                return found
        raise BlindError(Look(f"it has too many {what} to read"))


def look(asks: Sequence[Ask], timeout: float) -> list[Look]:
    """Look at pull requests on one server."""
    server = _Server(address(asks[0].url).base, timeout)
    return [
        accounts.refusal(address(ask.url), ask.vouched, os.environ) or common.attempt(_Pull(server, ask).look)
        for ask in asks
    ]


class _Pull:
    def __init__(self, server: _Server, ask: Ask) -> None:
        self._server, self._ask, self._where = server, ask, address(ask.url)
        self._repository = f"repos/{self._where.repository}"

    def look(self) -> Look:
        pull = self._pull = self._server.get(f"{self._repository}/pulls/{self._where.number}")
        if pull is None:
            return Look("the server does not show this pull request to GITEA_TOKEN", "not-found")
        seen = Look(
            state="merged" if pull["merged"] else "closed" if pull["state"] == "closed" else "open",
            head=pull["head"]["sha"],
            created_wall=common.wall(pull["created_at"], self._server.lag),
        )
        if not self._ask.key:
            return seen._replace(own=self._is_own(pull["user"]))
        if seen.state != "open":
            return seen
        checks, remarks = common.attempt(self._checks), common.attempt(self._remarks)
        # A draft is never mergeable, and nor is a pull request that the server is still checking.
        is_draft = pull.get("draft")
        return seen._replace(
            trouble=checks.trouble or remarks.trouble,
            retry_after=max(checks.retry_after, remarks.retry_after),
            checks=checks.checks,
            conflict="no" if pull["mergeable"] else None if is_draft else "maybe",
            approved=remarks.approved and not is_draft,
            items=[*checks.items, *remarks.items],
            known=f"{checks.known} {remarks.known}",
        )

    def _is_own(self, user: Any) -> bool:
        if me := self._server.remembered("user"):
            return bool(user["id"] == me["id"])
        # A token may lack the scope to ask whose it is. Whoever is no administrator may ask only about themselves.
        if self._pull["base"]["repo"].get("permissions", {}).get("admin"):
            raise BlindError(Look("GITEA_TOKEN needs the scope read:user, to tell its own account from others"))
        return self._permission(user) is not None

    def _permission(self, user: Any) -> str | None:
        answer = self._server.remembered(f"{self._repository}/collaborators/{quote(user['login'], '')}/permission")
        return answer and str(answer["permission"])

    def _checks(self) -> Look:
        head = self._pull["head"]["sha"]
        statuses = self._server.pages(f"{self._repository}/commits/{quote(head, '')}/status", "checks", "statuses")
        failed = [
            Item(
                common.digest("check", head, x["context"], x["target_url"]),
                "check",
                common.label(x["context"]),
                common.link(urljoin(self._where.url, x["target_url"] or ""), self._where),
            )
            for x in statuses
            if x["status"] in ("failure", "error")
        ]
        return common.of_checks(failed, bool(statuses), all(x["status"] != "pending" for x in statuses), self._ask)

    def _remarks(self) -> Look:
        server, number = self._server, self._where.number
        reviews = server.pages(f"{self._repository}/pulls/{number}/reviews", "reviews")
        reviews = [x for x in reviews if x["user"] and x["state"] in _REVIEWS]
        comments = server.pages(f"{self._repository}/issues/{number}/comments", "comments")
        counted = [x for x in reviews if x["official"] and not x["dismissed"]]
        last = common.verdicts((x["user"]["login"], _REVIEWS[x["state"]]) for x in counted)
        writers = {x["user"]["id"] for x in reviews if x["official"]}
        remarks, known = [], []
        for review in reviews:
            remarks.append((review, "" if review["dismissed"] else _REVIEWS[review["state"]]))
            # A reply in a thread may join a review that has been seen already.
            if review["comments_count"]:
                path = f"{self._repository}/pulls/{number}/reviews/{review['id']}/comments"
                remarks += [(x, "review") for x in server.get(path) or [] if x["user"]]
        remarks += [(x, "comment") for x in comments if x["user"]]
        items, blind = [], Look()
        for node, kind in remarks:
            is_review, user = "submitted_at" in node, node["user"]
            digest = common.digest("said", is_review, node["id"])
            wall = common.wall(node["submitted_at" if is_review else "created_at"], server.lag)
            on_head = node.get("commit_id") == self._pull["head"]["sha"]
            stands = kind == "changes" and on_head and last.get(user["login"]) == "changes"
            is_bare = is_review and kind == "review" and not node["body"].strip()  # its comments speak for it
            if digest in self._ask.seen or is_bare or common.is_history(wall, stands, self._ask):
                known.append(digest)
                continue
            try:
                by = self._standing(user, kind, writers)
            except BlindError as error:
                blind = error.look
                continue
            if common.says_something(kind, node["body"], by == "own"):
                url = common.link(node["html_url"], self._where)
                items.append(Item(digest, common.KINDS[kind], common.label(user["login"]), url, wall, by, stands))
            else:
                known.append(digest)
        approved = common.is_approved(last)
        return Look(blind.trouble, None, blind.retry_after, approved=approved, items=items, known=" ".join(known))

    def _standing(self, user: Any, kind: str, writers: set[int]) -> Standing:
        if user["id"] < 0:  # a deleted account, or the server's own
            return "bot" if user["id"] == _ACTIONS_USER and kind != "comment" else "stranger"
        if self._is_own(user):
            return "own"
        may_write = user["id"] in writers or self._may_write(user)
        return "unproven" if may_write is None else common.writer(user["login"]) if may_write else "stranger"

    def _may_write(self, user: Any) -> bool | None:
        """Return whether an account may write. Only an administrator is told so directly.

        Anybody may list the possible assignees. These are the writers, and the members of teams that may only read.
        """
        if permission := self._permission(user):
            return permission in ("write", "admin", "owner")
        remembered = self._server.remembered
        if (assignees := remembered(f"{self._repository}/assignees")) is None:
            return None
        if user["id"] not in {x["id"] for x in assignees}:
            return False
        if (teams := remembered(f"{self._repository}/teams")) is None:
            return None
        writing = [x for x in teams if _writes(x)]
        if len(writing) == len(teams):
            return True
        return any(remembered(f"teams/{x['id']}/members/{quote(user['login'], '')}") for x in writing) or None


def _writes(team: Any) -> bool:
    return bool({team["permission"], (team.get("units_map") or {}).get("repo.code")} & {"write", "admin", "owner"})
