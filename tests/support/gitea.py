"""A real Gitea from conda-forge, with the private repository acme/app.

The server runs in a network of its own and listens on a Unix socket, so it stays up while a test's host is down.
`connect` makes it appear on a host's loopback. `github.GitHub` has the same methods for a pull request's life.
"""

import base64
import contextlib
import http.client
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support import conda, network
from tests.support.commands import missing
from tests.support.waiting import until

PACKAGE = "gitea=1.25.5"
ADDRESS = "127.0.0.1:3000"
URL = f"http://{ADDRESS}"
REPOSITORY = "acme/app"
PASSWORD = "made-up-password"
# acme owns the repository. The agent's account and the reviewer may write to it, and the stranger may only read it.
ACCESS = {"agent": "write", "reviewer": "write", "stranger": "read"}
CURL = f'curl -sS -H "Authorization: token $GITEA_TOKEN" {URL}/api/v1/repos/{REPOSITORY}'
PROXY = "/lib/systemd/systemd-socket-proxyd"

CONFIG = """\
WORK_PATH = {folder}
[server]
PROTOCOL = http+unix
HTTP_ADDR = {folder}/socket
UNIX_SOCKET_PERMISSION = 666
ROOT_URL = {url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
"""


def unavailable():
    """Why the server cannot run here, or None."""
    return conda.unavailable() or missing("git", "setpriv", "systemd-socket-activate") or network.unavailable()


class Gitea:
    """A context manager. A throwaway host needs `binds`, and a session needs the variables in `env`."""

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gitea", dir="/var/tmp")))
            self.folder.chmod(0o755)
            shutil.chown(self.folder, "nobody")
            self.binds = [self.folder]
            self._start(stack)
            self._populate()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    def _start(self, stack):
        config = self.folder / "app.ini"
        config.write_text(CONFIG.format(folder=self.folder, url=URL))
        shutil.chown(config, "nobody")
        own = stack.enter_context(network.Network())
        # Gitea refuses to run as root.
        gitea = ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups", conda.install(PACKAGE), "-c", config]
        env = {"HOME": str(self.folder), "USER": "nobody", "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        own.run(*gitea, "migrate", env=env, cwd=self.folder)
        admin = ("--admin", "--username=acme", "--email=acme@example.invalid", f"--password={PASSWORD}")
        own.run(*gitea, "admin", "user", "create", *admin, "--must-change-password=false", env=env, cwd=self.folder)
        log = self.folder / "console.log"
        with open(log, "w") as output:
            argv = [*own.prefix, *gitea, "web"]
            server = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, cwd=self.folder
            )
        stack.callback(server.wait)
        stack.callback(server.kill)
        until((self.folder / "socket").exists, log.read_text, 120)

    def _populate(self):
        new = {"name": "app", "private": True, "auto_init": True, "default_branch": "main"}
        self.api("acme", "POST", "/user/repos", new)
        for user, permission in ACCESS.items():
            self.add_user(user)
            self.api("acme", "PUT", f"collaborators/{user}", {"permission": permission})
        wanted = {"name": "hostagent", "scopes": ["write:repository", "write:issue", "read:user"]}
        self.token = self.api("agent", "POST", "/users/agent/tokens", wanted)["sha1"]
        self.env = {"GITEA_URL": URL, "GITEA_TOKEN": self.token}
        self.remote = f"http://agent:{self.token}@{ADDRESS}/{REPOSITORY}.git"

    def add_user(self, name):
        user = {"username": name, "email": f"{name}@example.invalid", "password": PASSWORD}
        self.api("acme", "POST", "/admin/users", user | {"must_change_password": False})

    def connect(self, user):
        """Serve URL on the loopback of a `Machine`, or of a `Dev`'s host at every boot."""
        proxy = (PROXY, f"{self.folder}/socket")
        if hasattr(user, "host"):
            units = "/etc/systemd/system/gitea"
            listen = f"[Socket]\nListenStream={ADDRESS}\n[Install]\nWantedBy=sockets.target\n"
            user.host.write(f"{units}.socket", listen)
            user.host.write(f"{units}.service", f"[Service]\nExecStart={' '.join(proxy)}\n")
            user.host.root("systemctl", "enable", "--now", "gitea.socket")
        else:
            user.spawn("systemd-socket-activate", "--listen", ADDRESS, *proxy, stdout=None, stderr=None)
        until(lambda: user.run("curl", "-sf", f"{URL}/api/healthz", check=False).stdout, "Gitea")

    def api(self, user, method, path, body=None, check=True):
        """Call the API as a user. A path without a leading slash is within the repository. A refusal gives None."""
        login = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        with contextlib.closing(http.client.HTTPConnection(ADDRESS)) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(60)
            connection.sock.connect(f"{self.folder}/socket")
            route = "/api/v1" + os.path.join(f"/repos/{REPOSITORY}", path)
            connection.request(method, route, body and json.dumps(body), headers)
            answer = connection.getresponse()
            text = answer.read()
        assert answer.status < 300 or not check, f"{method} {path}: {answer.status} {text}"
        return json.loads(text or "{}") if answer.status < 300 else None

    def url(self, number):
        return f"{URL}/{REPOSITORY}/pulls/{number}"

    def create_command(self, branch):
        """A shell command by which a session opens a pull request for a branch that it has pushed."""
        return f"{CURL}/pulls -d head={branch} -d base=main -d title=Fix"

    def comment_command(self, number, body):
        return f"{CURL}/issues/{number}/comments -d 'body={body}'"

    def branch(self, name):
        self.commit(name)

    def commit(self, branch, path=None):
        """Put new content into a file on a branch. A missing branch is made from main."""
        path = path or f"{branch}.txt"
        change = {"content": base64.b64encode(secrets.token_hex().encode()).decode(), "branch": branch}
        if self.api("acme", "GET", f"branches/{branch}", check=False) is None:
            change |= {"branch": "main", "new_branch": branch}
        old = self.api("acme", "GET", f"contents/{path}?ref={change['branch']}", check=False)
        change |= {"sha": old["sha"]} if old else {}
        return self.api("acme", "PUT" if old else "POST", f"contents/{path}", change)["commit"]["sha"]

    def open(self, branch, by="agent"):
        """Open a pull request from outside any session, and return its number."""
        self.commit(branch)
        return self.api(by, "POST", "pulls", {"head": branch, "base": "main", "title": "Fix"})["number"]

    def head(self, number):
        return self.api("acme", "GET", f"pulls/{number}")["head"]["sha"]

    def push(self, number):
        pushed = self.commit(self.api("acme", "GET", f"pulls/{number}")["head"]["ref"])
        until(lambda: self.head(number) == pushed, "the new head")

    def check(self, number, state, name="tests"):
        """Report a check of the current head as pending, success or failure."""
        self.api("reviewer", "POST", f"statuses/{self.head(number)}", {"context": name, "state": state})

    def review(self, number, verdict="changes", by="reviewer", body="Please change this."):
        """Submit a review, whose verdict is changes, comment or approve."""
        event = {"changes": "REQUEST_CHANGES", "comment": "COMMENT", "approve": "APPROVED"}[verdict]
        self.api(by, "POST", f"pulls/{number}/reviews", {"event": event, "body": body})

    def comment(self, number, by="reviewer", body="What about this?"):
        self.api(by, "POST", f"issues/{number}/comments", {"body": body})

    def _changed_file(self, number):
        return self.api("acme", "GET", f"pulls/{number}/files")[0]["filename"]

    def conflict(self, number):
        """Make main add a file that the pull request adds."""
        self.commit("main", self._changed_file(number))

    def resolve(self, number):
        """Take the conflicting file out of main again."""
        path = f"contents/{self._changed_file(number)}"
        self.api("acme", "DELETE", path, {"sha": self.api("acme", "GET", path)["sha"]})

    def merge(self, number):
        """Merge by squash. Gitea refuses until it has checked for conflicts."""
        path = f"pulls/{number}/merge"
        until(lambda: self.api("acme", "POST", path, {"Do": "squash"}, check=False) is not None, "the merge", poll=0.3)
