"""Calling GitHub's API through the user's gh."""

import json
import os
import re
import time
from typing import Any

from hostagent.forges import accounts, common
from hostagent.forges.common import BlindError
from hostagent.host import programs
from hostagent.model.forges import Look
from hostagent.model.time import HOUR, MINUTE

_LOGGED_OUT = 4


class Gh:
    def __init__(self, host: str, vouched: bool, timeout: float) -> None:
        self._host, self._timeout = host, timeout
        self._env = accounts.for_gh(host, vouched, os.environ)
        self.lag = 0.0
        self.points = 0

    def call(self, path: str, *options: str, data: str = "") -> tuple[int, Any]:
        """Return the status and the body of an answer. gh prints both even if it then exits 1."""
        if not programs.find("gh", self._env.get("PATH", os.defpath)):
            raise BlindError(Look("gh is not on the session's PATH", "no-account"))
        argv = ["gh", "api", "--hostname", self._host, "--include", path, *options]
        asked_wall = time.time()
        result = programs.run(argv, self._timeout, data=data.encode(), env=self._env)
        head, _, text = result.output.replace("\r\n", "\n").partition("\n\n")
        if not (status := re.match(r"HTTP/\S+ ([0-9]{3})", head)):
            if result.status == _LOGGED_OUT:
                raise BlindError(Look("gh is logged out; run: gh auth login", "logged-out"))
            raise BlindError(Look(f"gh got no answer: {result.complaint}"))
        headers = {name.lower(): value for name, value in re.findall(r"(?m)^([\w-]+): (.*)", head)}
        try:
            body = json.JSONDecoder().raw_decode(text.lstrip())[0]
        except ValueError:
            body = {}
        self.lag = common.lag(headers.get("date"), asked_wall)
        self._refuse_trouble(int(status[1]), headers, body)
        return int(status[1]), body

    def _refuse_trouble(self, status: int, headers: dict[str, str], body: Any) -> None:
        said = f"{body.get('message', '')} {body.get('errors', '')}" if status != 200 or not body.get("data") else ""
        if status == 429 or re.search(r"(?i)rate.limit", said):
            wait = float(headers.get("retry-after", MINUTE))
            if "retry-after" not in headers and headers.get("x-ratelimit-remaining") == "0":
                wait = float(headers.get("x-ratelimit-reset", 0)) + self.lag - time.time() + 1
            raise BlindError(Look("the account has hit GitHub's rate limit", retry_after=min(max(wait, 0), HOUR)))
        if status == 401:
            raise BlindError(Look("GitHub has refused gh's token; run: gh auth login", "logged-out"))
        if status >= 500:
            raise BlindError(Look(f"GitHub answered with HTTP {status}"))

    def query(self, fields: str, fragments: str = "") -> tuple[Any, list[Any]]:
        """Return the data and the errors of a GraphQL query. A part that cannot be read is null in the data."""
        query = f"query Watch {{ rateLimit {{ cost }}\n{fields} }}\n{fragments}"
        status, body = self.call("graphql", "--field", "query=@-", data=query)
        data, errors = body.get("data"), body.get("errors") or []
        if not data:
            said = errors[0].get("message") if errors else body.get("message")
            raise BlindError(Look(f"GitHub has refused the query: {said or f'HTTP {status}'}"))
        self.points += (data.get("rateLimit") or {}).get("cost") or 1
        return data, errors
