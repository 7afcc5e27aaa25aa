"""A mock GitHub for the real gh, with the repository acme/app. Every query is checked against GitHub's schema.

The mock runs in the test's own process and listens on a Unix socket, so it stays up while a test's host is down. It
serves no git. Its error bodies follow public reports, not a recording. `gitea.Gitea` has the same methods for a pull
request's life.
"""

import contextlib
import json
import re
import secrets
import socketserver
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import NamedTuple

from tests.support import cache, conda, github_schema
from tests.support.commands import missing
from tests.support.github_schema import Refusal

VERSIONS = ("debian", "newest")
NEWEST = "gh=2.102.0"
REPOSITORY = "acme/app"
# An account whose name ends in [bot] is a bot.
ACCESS = {"agent": "write", "reviewer": "write", "stranger": "read"}
FAULTS = {
    "rate-limit": (200, {"errors": [{"type": "RATE_LIMIT", "message": "API rate limit already exceeded."}]}),
    "too-costly": (200, {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded."}]}),
    "secondary": (403, {"message": "You have exceeded a secondary rate limit."}),
    "bad-token": (401, {"message": "Bad credentials"}),
    "timeout": (502, {"message": "We couldn't respond to your request in time."}),
}
NOT_FOUND = ("NOT_FOUND", "Could not resolve to a node.")
FORBIDDEN = ("FORBIDDEN", "Resource not accessible by personal access token")


class Request(NamedTuple):
    host: str
    token: str
    path: str
    query: str
    cost: int


def unavailable():
    """Why the mock or a gh cannot be installed here, or None."""
    return conda.unavailable() or github_schema.unavailable() or missing("apt-get", "dpkg-deb")


def install(version):
    """Install Debian's gh or the newest on first use, and return the program."""

    def unpack(folder):
        cache.build_step("apt-get", "download", "gh", cwd=folder)
        cache.build_step("dpkg-deb", "--extract", *folder.glob("*.deb"), folder)

    return conda.install(NEWEST) if version == "newest" else cache.build_once("gh", "debian", unpack) / "usr/bin/gh"


def timestamp(ago=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - ago))


class GitHub:
    """A context manager. A throwaway host needs `binds`, and a session needs the variables in `env`.

    `pulls` holds each pull request by number, in GitHub's field names, and a `Refusal` may stand in for any object.
    `fault` is a key of FAULTS. `head_of` gives the commit of a branch for which a pull request is opened.
    """

    def __init__(self, version="debian"):
        self.program = install(version)
        self.env = {"GH_TOKEN": "made-up"}
        self.access = dict(ACCESS)
        self.pulls, self.requests, self.problems = {}, [], []
        self.fault, self.resets_in = None, 1
        self.head_of = lambda branch: secrets.token_hex(20)

    def __enter__(self):
        github_schema.load()
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="github", dir="/var/tmp")))
            self.folder.chmod(0o755)
            self.binds = [self.folder, self.program.parent]
            server = stack.enter_context(socketserver.ThreadingUnixStreamServer(f"{self.folder}/socket", _Handler))
            server.github, server.daemon_threads = self, True
            (self.folder / "socket").chmod(0o666)
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(server.shutdown)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)
        assert self.problems == [], "a query does not fit GitHub's schema"

    def connect(self, user):
        """Put gh on the PATH of a `Machine` or a `Dev`, and point it at the mock."""
        script = f'GH_NO_UPDATE_NOTIFIER=1 GH_TELEMETRY=false exec {self.program} "$@"'
        if hasattr(user, "host"):
            user.host.write("/usr/local/bin/gh", f"#!/bin/sh\n{script}\n", mode=0o755)
        else:
            user.program("gh", script)
        user.write(f"{user.home}/.config/gh/config.yml", f'version: "1"\nhttp_unix_socket: {self.folder}/socket\n')

    def url(self, number):
        return f"https://github.com/{REPOSITORY}/pull/{number}"

    def create_command(self, branch):
        """A shell command by which a session opens a pull request for a branch."""
        return f"gh pr create --repo {REPOSITORY} --head {branch} --base main --title Fix --body Fix"

    def comment_command(self, number, body):
        return f"gh pr comment {self.url(number)} --body '{body}'"

    def branch(self, name):
        """Do nothing, since the mock takes any branch."""

    def _said(self, by, body, url):
        author = {"__typename": "Bot" if by.endswith("[bot]") else "User", "login": by.removesuffix("[bot]")}
        association = "COLLABORATOR" if by in self.access else "NONE"
        said = {"id": secrets.token_hex(8), "url": url, "body": body, "createdAt": timestamp(), "author": author}
        return said | {"viewerDidAuthor": by == "agent", "authorAssociation": association}

    def open(self, branch, by="agent", **fields):
        """Open a pull request from outside any session, and return its number."""
        number = len(self.pulls) + 1
        pull = self._said(by, "", self.url(number)) | {"id": str(number), "number": number, "state": "OPEN"}
        pull |= {"headRefName": branch, "headRefOid": self.head_of(branch), "baseRefName": "main"}
        pull |= {"mergeable": "MERGEABLE", "mergeStateStatus": "CLEAN"}
        self.pulls[number] = pull | {"checks": [], "reviews": [], "reviewThreads": [], "comments": []} | fields
        return number

    def head(self, number):
        return self.pulls[number]["headRefOid"]

    def push(self, number):
        self.pulls[number] |= {"headRefOid": secrets.token_hex(20), "checks": []}

    def check(self, number, state, name="tests"):
        """Add a run of a check of the current head, as pending, success or failure. Earlier runs stay listed."""
        checks = self.pulls[number]["checks"]
        run = {"__typename": "CheckRun", "id": secrets.token_hex(8), "name": name, "status": "IN_PROGRESS"}
        run |= {"startedAt": timestamp(1000 - len(checks)), "checkSuite": {"workflowRun": None}}
        run |= {"detailsUrl": f"https://github.com/{REPOSITORY}/actions/runs/1/job/{len(checks)}"}
        checks.append(run if state == "pending" else run | {"status": "COMPLETED", "conclusion": state.upper()})

    def review(self, number, verdict="changes", by="reviewer", body="Please change this.", inline=None):
        """Submit a review, whose verdict is changes, comment or approve; or begin one, with the verdict pending."""
        pull = self.pulls[number]
        state = {"changes": "CHANGES_REQUESTED", "comment": "COMMENTED", "approve": "APPROVED", "pending": "PENDING"}
        review = self._said(by, body, f"{pull['url']}#pullrequestreview-{len(pull['reviews'])}")
        review |= {"state": state[verdict], "commit": {"oid": pull["headRefOid"]}}
        review |= {"authorCanPushToRepository": self.access.get(by) == "write"}
        review |= {"submittedAt": None if verdict == "pending" else timestamp()}
        if inline:
            comment = self._said(by, inline, f"{pull['url']}#discussion_r{len(pull['reviewThreads'])}")
            comment |= {"state": "PENDING" if verdict == "pending" else "SUBMITTED", "pullRequestReview": review}
            review["comments"] = [comment]
            pull["reviewThreads"].append({"comments": [comment]})
        pull["reviews"].append(review)
        if verdict in ("changes", "approve"):
            pull["reviewDecision"] = state[verdict]

    def comment(self, number, by="reviewer", body="What about this?"):
        comments = self.pulls[number]["comments"]
        comments.append(self._said(by, body, f"{self.url(number)}#issuecomment-{len(comments)}"))
        return comments[-1]

    def conflict(self, number):
        self.pulls[number]["mergeable"] = "CONFLICTING"

    def resolve(self, number):
        self.pulls[number]["mergeable"] = "MERGEABLE"

    def merge(self, number):
        self.pulls[number] |= {"state": "MERGED", "mergeable": "UNKNOWN"}

    def _pull(self, number):
        pull = self.pulls.get(number, Refusal(*NOT_FOUND))
        if isinstance(pull, Refusal):
            return pull
        rollup = {"contexts": pull["checks"]} if pull["checks"] else None
        return pull | {"commits": [{"commit": {"oid": pull["headRefOid"], "statusCheckRollup": rollup}}]}

    def _repository(self, owner, name, **_):
        if f"{owner}/{name}".lower() != REPOSITORY:
            return Refusal(*NOT_FOUND)
        found = {"id": REPOSITORY, "name": name, "owner": {"__typename": "Organization", "login": owner}}
        found |= {"viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}
        return found | {"pullRequest": self._pull}

    def _root(self):
        def create(input):
            return {"pullRequest": self._pull(self.open(input["headRefName"]))}

        def comment(input):
            return {"commentEdge": {"node": self.comment(int(input["subjectId"]), "agent", input["body"])}}

        root = {"repository": self._repository, "viewer": {"login": "agent"}}
        return root | {"createPullRequest": create, "addComment": comment}

    def answer(self, host, token, path, body):
        """Return the status and the body of the answer to a request."""
        request, cost = json.loads(body or "{}"), 0
        if self.fault:
            status, answer = FAULTS[self.fault]
        elif path.endswith("/graphql"):
            answer, cost, problems = github_schema.execute(self._root(), request["query"], request.get("variables"))
            status, self.problems = 200, self.problems + problems
        elif asked := re.search(rf"/repos/{REPOSITORY}/collaborators/([^/]+)/permission$", path):
            status, answer = 200, {"permission": self.access.get(asked[1], "none")}
            if self.access["agent"] != "write":
                status, answer = 403, {"message": "Must have push access to view collaborator permission."}
        else:
            status, answer = 404, {"message": "Not Found"}
        self.requests.append(Request(host, token, path, request.get("query", ""), cost))
        return status, answer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        github, length = self.server.github, self.headers["Content-Length"]
        token = self.headers.get("Authorization", "").rpartition(" ")[2]
        status, answer = github.answer(self.headers["Host"], token, self.path, self.rfile.read(int(length or 0)))
        data = json.dumps(answer).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(data), "Date": self.date_time_string()}
        headers["X-RateLimit-Remaining"] = 0 if github.fault == "rate-limit" else 4000
        headers["X-RateLimit-Reset"] = int(time.time()) + github.resets_in
        if github.fault == "secondary":
            headers["Retry-After"] = github.resets_in
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        with contextlib.suppress(BrokenPipeError):  # the test has cut the power
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_GET
