"""A stand-in for Claude Code that can be made to misbehave, and that keeps its own record of what it was given.

It takes the real one's arguments, fires its hooks, writes its transcript and status file and draws its input box.
Under ~/standin it appends to NAME.log, one JSON object a line, and reads NAME.json whenever it needs to know how to
behave:

    exit_at_start: N     exit with that status at once
    ready_after: S       show nothing for S seconds
    first_screen: TEXT   show this before any hook, until "y" is typed
    then_screen: TEXT    the same after SessionStart, with the status file saying idle
    discard_for: S       draw the input box, but drop all input for S seconds
    never_submits        take every Enter as a newline
    silent               accept a prompt, but tell nobody for as long as this is set
    exit_after_paste     exit between the paste and Enter
    fail: ERROR          fail every turn; `fail_message` is what it says
    hold                 keep every turn going for as long as this is set
    work_for: S          keep every turn going for S seconds
    answer_after: S      close each dialog after S seconds, as if a person had answered it
    on_term: N           exit with that status on SIGTERM and SIGHUP
    ticking              keep old spinner text and a ticking clock on the screen
    background           report a background task at the end of a turn
    mark: TEXT           draw the input box with another prompt mark, as a new version might

A prompt may hold [[hold]] (until Esc), [[dialog]], [[tool CMD]], [[say TEXT]], [[child]], [[late]], [[hog MB]]
and [[exit N]]. Typed by a person, /clear, /resume ID and /exit do what they do in the real one; `!` runs a shell.
"""

import codecs
import contextlib
import fcntl
import json
import os
import re
import select
import signal
import subprocess
import sys
import time
import tty
import uuid

NAME = os.environ.get("HOSTAGENT_SESSION", "outside")
FOLDER = os.path.expanduser("~/standin")
HOME = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
# An Enter this soon after a paste is taken as part of it.
ENTER_GAP = 0.15
with open("/proc/sys/kernel/random/boot_id") as boot_id:
    BOOT = boot_id.read().strip()


def append(path, entry):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "ab", buffering=0) as file:
        file.write(json.dumps(entry).encode() + b"\n")
        os.fsync(file.fileno())


def stamp():
    """The moment, in a form that no change of the date affects."""
    return {"boot": BOOT, "uptime": time.clock_gettime(time.CLOCK_BOOTTIME)}


def log(kind, **facts):
    append(f"{FOLDER}/{NAME}.log", {"kind": kind, "pid": os.getpid(), "time": time.time(), **stamp(), **facts})


def told(key):
    try:
        with open(f"{FOLDER}/{NAME}.json") as file:
            return json.load(file).get(key)
    except FileNotFoundError:
        return None


def option(name):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


class StandIn:
    def __init__(self):
        self.conversation = option("--resume") or option("--session-id") or str(uuid.uuid4())
        self.hooks, self.started = {}, {"startedAt": time.time() * 1000}
        if settings := option("--settings"):
            with open(settings) as file:
                self.hooks = json.load(file)["hooks"]
        self.terminal = os.open("/dev/tty", os.O_RDWR)
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.unread = self.draft = self.last_answer = ""
        self.pasted_at = self.deaf_until = 0

    @property
    def transcript(self):
        return f"{HOME}/projects/{re.sub(r'[^A-Za-z0-9]', '-', os.getcwd())}/{self.conversation}.jsonl"

    def hook(self, event, **fields):
        payload = {"session_id": self.conversation, "transcript_path": self.transcript, "hook_event_name": event}
        for entry in self.hooks.get(event, []):
            subject = fields.get("source") or fields.get("reason") or fields.get("tool_name", "Bash")
            for hook in entry["hooks"] if re.fullmatch(entry.get("matcher") or ".*", subject) else []:
                subprocess.run(hook["command"], shell=True, input=json.dumps(payload | fields).encode())

    def status(self, status):
        os.makedirs(f"{HOME}/sessions", exist_ok=True)
        with contextlib.suppress(OSError), open(f"{HOME}/sessions/{os.getpid()}.json", "w") as file:
            json.dump({"pid": os.getpid(), "sessionId": self.conversation, "status": status, **self.started}, file)

    def show(self, text):
        os.write(self.terminal, ("\x1b[H\x1b[2J" + text.replace("\n", "\r\n")).encode())

    def draw(self, footer="? for shortcuts"):
        lines = self.draft.split("\n")
        shown = f"[Pasted text +{len(lines)} lines]" if len(lines) > 3 or len(self.draft) > 800 else "\n  ".join(lines)
        above = self.last_answer[:500]
        if told("ticking"):
            above += f"\n✻ Thinking… (esc to interrupt) {time.strftime('%T')}"
        box = shown or '\x1b[2mTry "fix the tests"\x1b[0m'
        self.show(f"{above}\n{'─' * 60}\n{told('mark') or '❯'} {box}\n{'─' * 60}\n  {footer}")

    def read(self, where, timeout):
        """What has been typed, once it holds no unfinished paste."""
        while select.select([self.terminal], [], [], timeout)[0]:
            data = os.read(self.terminal, 1 << 16)
            if not data:
                sys.exit(129)
            self.unread += self.decoder.decode(data)
            if self.unread.count(PASTE_START) <= self.unread.count(PASTE_END):
                text, self.unread = self.unread, ""
                log("input", where=where, text=text)
                return text
        return ""

    def dialog(self, text):
        """As in the real ones, Enter approves."""
        self.show(text)
        patience = told("answer_after")
        while not re.search(r"^y$|\r", self.read("dialog", patience) or "y" * bool(patience)):
            pass
        log("answered")

    def start(self):
        history = []
        if option("--resume"):
            if not os.path.exists(self.transcript) and not self.moved():
                sys.exit(f"No conversation found with session ID: {self.conversation}")
            with open(self.moved() or self.transcript) as file:
                history = [entry["text"] for entry in map(json.loads, file) if entry["type"] == "user"]
        first = None if os.isatty(0) else sys.stdin.read()
        facts = {"conversation": self.conversation, "resumed": bool(option("--resume")), "history": history}
        facts["rivals"] = self.has_rivals()
        log("start", argv=sys.argv[1:], env=dict(os.environ), cwd=os.getcwd(), stdin=first, **facts)
        if (code := told("exit_at_start")) is not None:
            print("stand-in: cannot start today")
            sys.exit(code)
        tty.setraw(self.terminal)
        os.write(self.terminal, b"\x1b[?2004h")
        time.sleep(told("ready_after") or 0)
        if screen := told("first_screen"):
            self.dialog(screen)
        self.status("idle")
        log("ready")
        self.hook("SessionStart", source="resume" if option("--resume") else "startup")
        if screen := told("then_screen"):
            self.dialog(screen)
        self.deaf_until = time.monotonic() + (told("discard_for") or 0)
        if first and not told("never_submits"):
            self.turn(first)

    def has_rivals(self):
        """Whether another living process has this conversation. The lock goes when its process does."""
        os.makedirs(FOLDER, exist_ok=True)
        try:
            fcntl.flock(
                os.open(f"{FOLDER}/{self.conversation}.lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB
            )
        except BlockingIOError:
            return True
        return False

    def moved(self):
        """The real one resumes from any directory."""
        projects = os.listdir(f"{HOME}/projects") if os.path.isdir(f"{HOME}/projects") else []
        return next(filter(os.path.exists, (f"{HOME}/projects/{x}/{self.conversation}.jsonl" for x in projects)), None)

    def serve(self):
        self.draw()
        while True:
            typed = self.read("box", 1 if told("ticking") else None)
            if time.monotonic() >= self.deaf_until:
                self.take(typed)
            self.draw()

    def take(self, typed):
        for piece in re.findall(r"(?s)\x1b\[200~.*?\x1b\[201~|.", typed):
            if piece.startswith(PASTE_START):
                self.draft += piece[len(PASTE_START) : -len(PASTE_END)]
                self.pasted_at = time.monotonic()
                if told("exit_after_paste"):
                    sys.exit(1)
            elif piece == "\r" and (told("never_submits") or time.monotonic() - self.pasted_at < ENTER_GAP):
                self.draft += "\n"
            elif piece == "\r":
                text, self.draft = self.draft, ""
                self.submit(text)
            elif piece == "\x15":
                self.draft = ""
            elif piece.isprintable():
                self.draft += piece

    def submit(self, text):
        if text.startswith("!"):
            log("shell", text=text)
            subprocess.run(text[1:], shell=True)
        elif text.strip() == "/clear":
            self.conversation = str(uuid.uuid4())
            log("clear", conversation=self.conversation)
            self.status("idle")
            self.hook("SessionStart", source="clear")
        elif text.startswith("/resume "):
            self.hook("SessionEnd", reason="resume")
            self.conversation = text.split()[1]
            self.hook("SessionStart", source="resume")
            self.status("idle")
        elif text.strip() == "/exit":
            sys.exit(0)
        elif text.strip():
            self.turn(text)

    def turn(self, prompt):
        log("turn", prompt=prompt, conversation=self.conversation)
        self.draw()
        while told("silent"):
            self.read("silence", 0.1)
        self.status("busy")
        self.hook("UserPromptSubmit", prompt=prompt)
        append(self.moved() or self.transcript, {"type": "user", "text": prompt})
        log("transcribed", conversation=self.conversation)
        began = time.monotonic()
        self.draw("esc to interrupt")
        directives = dict(re.findall(r"(?s)\[\[(\w+) ?(.*?)\]\]", prompt))
        self.act(directives)
        while "hold" in directives or told("hold") or time.monotonic() - began < (told("work_for") or 0):
            if self.read("turn", 0.1) == "\x1b":
                log("cancelled")
                return self.status("idle")
        log("worked")
        if error := told("fail"):
            self.last_answer = told("fail_message") or "API Error"
            self.hook("StopFailure", error=error, last_assistant_message=self.last_answer)
        else:
            self.last_answer = directives.get("say", "done")
            append(self.moved() or self.transcript, {"type": "assistant", "text": self.last_answer})
            self.hook("Stop", last_assistant_message=self.last_answer, background_tasks=[1] * bool(told("background")))
        self.status("idle")
        if "late" in directives:
            self.hook("PostToolUse", agent_id="sub", tool_input={"command": "true"}, tool_response={"stdout": ""})
        log("turn-end", failed=bool(error))
        return None

    def act(self, directives):
        if "dialog" in directives:
            self.status("waiting")
            self.hook("PermissionRequest", tool_name="Bash")
            self.dialog("Bash command\n  rm -rf build\nDo you want to proceed?\n❯ 1. Yes\n  2. No\nEsc to cancel")
            self.status("busy")
        if command := directives.get("tool"):
            output = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
            self.hook(
                "PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response={"stdout": output}
            )
        if "child" in directives:
            subprocess.run([sys.executable, sys.argv[0], "--child", "--settings", option("--settings")])
            log("child-ended")
        if "hog" in directives:
            self.hoard = b"x" * (int(directives["hog"]) * 10**6)
        if "exit" in directives:
            sys.exit(int(directives["exit"]))


def main():
    if "--version" in sys.argv:
        print("2.1.0 (stand-in)")
        return
    agent = StandIn()
    if "--child" in sys.argv:
        agent.hook("SessionStart", source="startup")
        agent.hook("UserPromptSubmit", prompt="a child's prompt")
        agent.hook("Stop", last_assistant_message="a child's answer")
        return
    if (code := told("on_term")) is not None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: os._exit(code))
    agent.start()
    agent.serve()


if __name__ == "__main__":
    main()
