"""A real terminal for a user to sit at: a tmux server of the test's own, with a shell in it."""

import shlex

from tests.support.waiting import until


class Terminal:
    """A context manager. `user` is a `User`. Unless `nested`, the shell does not know that it is inside tmux."""

    def __init__(self, user, name="terminal", columns=80, rows=24, nested=False, **env):
        self.user, self.socket = user, f"{user.home}/{name}.sock"
        self.size = "-x", str(columns), "-y", str(rows)
        variables = [f"{key}={value}" for key, value in {"TERM": "xterm-256color", "PS1": "outer$ ", **env}.items()]
        self.shell = ["env", *([] if nested else ["-u", "TMUX"]), *variables, "bash", "--norc"]

    def __enter__(self):
        self.tmux("-f", "/dev/null", "new-session", "-d", *self.size, *self.shell)
        self.shows("outer$")
        return self

    def __exit__(self, *_):
        self.tmux("kill-server", check=False)

    def tmux(self, *words, **options):
        return self.user.run("tmux", "-u", "-S", self.socket, *words, **options).stdout

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def shows(self, text, *options):
        return until(lambda: text in (screen := self.screen(*options)) and screen, lambda: f"{text!r}\n{self.screen()}")

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text, ";", "send-keys", "Enter")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def send(self, data):
        """Bytes, as a terminal sends them for a special key or the mouse."""
        self.tmux("send-keys", "-H", *(f"{byte:02x}" for byte in data))

    def attach(self, *words):
        self.type(f"TERM=xterm clear; hostagent attach {shlex.join(words)}; echo code=$?")
        return self.shows("detach: ")

    def detach(self):
        self.press("C-b", "d")
        return self.shows("code=0")


def panes(user, name):
    """Each pane's place, size, state and directory."""
    facts = "#I #{?automatic-rename,,#W} #{window_active} #P #{==:#D,%0} #{pane_active} #{pane_left},#{pane_top}"
    facts += " #{pane_width}x#{pane_height} #{pane_current_path}"
    return user.tmux(name, "list-panes", "-s", "-F", facts).stdout.splitlines()


def ask(user, name, question, pane="%0"):
    return user.tmux(name, "display-message", "-p", "-t", pane, question).stdout.strip()


def history(user, name, pane="%0"):
    return user.tmux(name, "capture-pane", "-p", "-J", "-S", "-", "-t", pane).stdout


def printed(user, name, text):
    """Wait until `logs` has a line."""
    return until(
        lambda: text in (lines := user.cli("logs", name).stdout.splitlines()) and lines,
        lambda: f"the line {text!r}\n{user.cli('logs', name).stdout}",
    )
