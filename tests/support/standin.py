"""A stand-in for Claude Code that can be made to misbehave, and that keeps its own record of what it was given.

It takes the real one's arguments, fires its hooks, writes its transcript and status file and draws its input box.
The user's own hooks in ~/.claude/settings.json run too: exit 2 or {"decision": "block"} rejects a prompt, which goes
back into the input box, or prolongs a turn, whose next answer is "after REASON". REASON may hold [[slow N]].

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
    fail: ERROR          fail every turn with that word, such as server_error; `fail_message` is what it says
    loses: [NAME, ...]   fire none of these hooks; "transcript" loses what follows the prompt, and "status" the status
    hold                 keep every turn going for as long as this is set
    work_for: S          keep every turn going for S seconds
    answer_after: S      close each dialog after S seconds, as if a person had answered it
    on_term: N           exit with that status on SIGTERM and SIGHUP
    ticking              keep old spinner text and a ticking clock on the screen
    background           have a background shell from the end of a turn, for as long as this is set
    native: HOW          from the start, serve the native channel: "well", "deaf" (answer no order for now), "dying"
                         (close the channel on reading an order) or "unheard" (close it on carrying one out)
    mark: TEXT           draw the input box with another prompt mark, as a new version might
    cursor               keep the terminal's cursor in the input box
    second_dialog        follow a permission dialog with another, which no hook reports

A prompt may hold these directives:

    [[hold]]             start a reply, then hang until Esc
    [[mute]]             hang before the first word; Esc then leaves no mark, and puts the prompt back in the box
    [[slow N]]           stream a line every fifth of a second, for N seconds
    [[err CODE]]         fail with that HTTP status
    [[dialog]]           ask for permission; Enter or "y" approves, and Esc refuses and cancels the turn
    [[tool CMD]]         run a command
    [[background CMD]]   leave a command running; its end starts a turn, which `log` calls "notified"
    [[spend N]]          first record a request with N tokens of input, and ten times as many read from the cache
    [[say TEXT]]         answer that
    [[child]], [[late]], [[hog MB]], [[exit N]]

Typed by a person, /clear, /resume ID, /exit and Shift+Tab (BTab) do what they do in the real one. `!` runs a shell, and
/tasks kills the background commands. --worktree makes a plain folder under .claude/worktrees and moves there.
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
from datetime import UTC, datetime

NAME = os.environ.get("HOSTAGENT_SESSION", "outside")
FOLDER = os.path.expanduser("~/standin")
HOME = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
# An Enter this soon after a paste is taken as part of it.
ENTER_GAP = 0.15
SHIFT_TAB = "\x1b[Z"
MODES = {
    "default": "⏸ manual mode",
    "acceptEdits": "⏵⏵ accept edits",
    "plan": "⏸ plan mode",
    "bypassPermissions": "⏵⏵ bypass permissions",
    "auto": "⏵⏵ auto mode",
}
PERMISSION = f"""{"─" * 60}
 Bash command
 Remove the build
{"╌" * 60}
 rm -rf build
{"╌" * 60}
 Do you want to proceed?
 ❯ 1. Yes
   2. No

 tab to amend · esc to cancel"""
ERRORS = {400: "unknown", 401: "authentication_failed", 429: "rate_limit"}
with open("/proc/sys/kernel/random/boot_id") as boot_id:
    BOOT = boot_id.read().strip()


def append(path, entry):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "ab", buffering=0) as file:
        file.write(json.dumps(entry, separators=(",", ":")).encode() + b"\n")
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


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def hooks_in(path):
    try:
        with open(path) as file:
            return json.load(file).get("hooks", {})
    except FileNotFoundError:
        return {}


def objection(result):
    """Return the reason with which a hook blocks, or None."""
    if result.returncode == 2:
        return result.stderr.strip()
    with contextlib.suppress(ValueError, AttributeError):
        answer = json.loads(result.stdout)
        return answer.get("reason", "") if answer.get("decision") == "block" else None
    return None


class CancelledError(Exception):
    """A person has pressed Esc. The argument is the mark for the transcript, if there is one."""


class StandIn:
    def __init__(self):
        self.conversation = option("--resume") or option("--session-id") or str(uuid.uuid4())
        self.hooks = [hooks_in(option("--settings") or ""), hooks_in(f"{HOME}/settings.json")]
        self.started = {"startedAt": time.time() * 1000}
        mode = "bypassPermissions" if "--dangerously-skip-permissions" in sys.argv else option("--permission-mode")
        self.mode = mode if mode in MODES else "default"
        self.tasks, self.has_shell = [], False
        self.terminal = os.open("/dev/tty", os.O_RDWR)
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.unread = self.draft = self.last_answer = ""
        self.pasted_at = self.deaf_until = 0
        self.channel, self.ordered = [], []

    @property
    def transcript(self):
        return f"{HOME}/projects/{re.sub(r'[^A-Za-z0-9]', '-', os.getcwd())}/{self.conversation}.jsonl"

    def hook(self, event, **fields):
        """Run the event's hooks, and return the reason if one of them blocks."""
        payload = {"session_id": self.conversation, "transcript_path": self.transcript, "hook_event_name": event}
        payload |= {"cwd": os.getcwd()} | ({} if event.startswith("Session") else {"permission_mode": self.mode})
        subject = fields.get("source") or fields.get("reason") or fields.get("tool_name", "Bash")
        results = [
            subprocess.run(
                hook["command"], shell=True, input=json.dumps(payload | fields), text=True, capture_output=True
            )
            for source in ([] if event in (told("loses") or []) else self.hooks)
            for entry in source.get(event, [])
            if re.fullmatch(entry.get("matcher") or ".*", subject)
            for hook in entry["hooks"]
        ]
        return next((reason for reason in map(objection, results) if reason is not None), None)

    def status(self, status):
        if "status" in (told("loses") or []):
            return
        status = "shell" if status == "idle" and (self.tasks or self.has_shell) else status
        about = {"pid": os.getpid(), "sessionId": self.conversation, "cwd": os.getcwd(), **self.started}
        os.makedirs(f"{HOME}/sessions", exist_ok=True)
        with contextlib.suppress(OSError), open(f"{HOME}/sessions/{os.getpid()}.json", "w") as file:
            json.dump({**about, "status": status}, file)

    def record(self, kind, content=None, **fields):
        """Add to the transcript. As the real one does, it carries on when the disk is full."""
        if "transcript" in (told("loses") or []) and "permissionMode" not in fields:
            return
        message = {} if content is None else {"message": {"role": kind, "content": content, **fields.pop("more", {})}}
        with contextlib.suppress(OSError):
            append(self.moved() or self.transcript, {"type": kind, "timestamp": now(), **message, **fields})

    def say(self, text, stop_reason="end_turn", **fields):
        self.last_answer = text
        self.record("assistant", [{"type": "text", "text": text}], more={"stop_reason": stop_reason}, **fields)

    def show(self, text):
        os.write(self.terminal, ("\x1b[H\x1b[2J" + text.replace("\n", "\r\n")).encode())

    def draw(self, footer="? for shortcuts"):
        lines = self.draft.split("\n")
        shown = f"[Pasted text +{len(lines)} lines]" if len(lines) > 3 or len(self.draft) > 800 else "\n  ".join(lines)
        above = self.last_answer[:500]
        if told("ticking"):
            above += f"\n✻ Thinking… (esc to interrupt) {time.strftime('%T')}"
        box = shown or '\x1b[2mTry "fix the tests"\x1b[0m'
        self.show(f"{above}\n{'─' * 60}\n{told('mark') or '❯'} {box}\n{'─' * 60}\n  {MODES[self.mode]} on · {footer}")
        if told("cursor"):
            os.write(self.terminal, f"\x1b[2A\x1b[{len(f'  {shown}'.rpartition(chr(10))[2]) + 1}G".encode())

    def read(self, where, timeout):
        """What has been typed, once it holds no unfinished paste."""
        deaf = told("native") == "deaf"
        patience = 0.1 if deaf and where == "box" else timeout
        while ready := select.select([self.terminal, *([] if deaf else self.channel)], [], [], patience)[0]:
            if self.terminal not in ready:
                return self.take_orders()
            data = os.read(self.terminal, 1 << 16)
            if not data:
                sys.exit(129)
            self.unread += self.decoder.decode(data)
            if self.unread.count(PASTE_START) <= self.unread.count(PASTE_END):
                text, self.unread = self.unread, ""
                log("input", where=where, text=text)
                return text
        return ""

    def take_orders(self):
        """Read the native channel, and return the key that an order stands for."""
        key, how = "", told("native")
        for path in os.read(self.channel[0], 1 << 16).decode().split():
            with contextlib.suppress(FileNotFoundError), open(path) as file:
                log("order", **(order := json.load(file)))
                key = "\x1b" if order["do"] == "interrupt" else key
                self.ordered += [order["text"]] if "text" in order and how != "dying" else []
            if how in ("dying", "unheard"):
                os.close(self.channel.pop())
                break
            with open(f"{path}.done", "w") as file:
                file.write("ok")
        return key

    def dialog(self, text, refusable=False):
        """Wait for an answer. As in the real ones, Enter approves."""
        self.show(text)
        patience = told("answer_after")
        while not re.search(r"^y$|\r", typed := self.read("dialog", patience) or "y" * bool(patience)):
            if refusable and typed == "\x1b":
                raise CancelledError("[Request interrupted by user for tool use]")
        log("answered")

    def start(self):
        history = []
        if option("--resume"):
            if not os.path.exists(self.transcript) and not self.moved():
                sys.exit(f"No conversation found with session ID: {self.conversation}")
            with open(self.moved() or self.transcript) as file:
                history = [json.loads(x)["message"]["content"] for x in file if '"permissionMode":' in x]
        if "--worktree" in sys.argv:
            os.makedirs(worktree := f".claude/worktrees/{uuid.uuid4().hex[:8]}")
            os.chdir(worktree)
        first = None if os.isatty(0) else sys.stdin.read()
        facts = {"conversation": self.conversation, "resumed": bool(option("--resume")), "history": history}
        facts |= {"rivals": self.has_rivals(), "mode": self.mode}
        log("start", argv=sys.argv[1:], env=dict(os.environ), cwd=os.getcwd(), stdin=first, **facts)
        if (code := told("exit_at_start")) is not None:
            print("stand-in: cannot start today")
            sys.exit(code)
        tty.setraw(self.terminal)
        os.write(self.terminal, b"\x1b[?2004h")
        time.sleep(told("ready_after") or 0)
        if screen := told("first_screen"):
            self.dialog(screen)
        if told("native") and os.path.exists(fifo := f"{os.environ['HOSTAGENT_RUN']}/channel"):
            self.channel.append(os.open(fifo, os.O_RDWR))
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
            typed = self.read("box", 0.1 if self.tasks or self.has_shell else 1 if told("ticking") else None)
            if time.monotonic() >= self.deaf_until:
                self.take(typed)
            while self.ordered:
                self.submit(self.ordered.pop(0))
                self.draw()
            if self.follow_tasks() or typed or told("ticking"):
                self.draw()

    def follow_tasks(self):
        """Return whether a background task has ended. The end of a command starts a turn."""
        if self.has_shell and not told("background"):
            self.has_shell = False
            self.status("idle")
            return True
        ended = [task for task in self.tasks if task.poll() is not None]
        if ended:
            self.tasks = [task for task in self.tasks if task not in ended]
            self.turn("<task-notification>completed</task-notification>", "notified")
        return bool(ended)

    def take(self, typed):
        for piece in re.findall(r"(?s)\x1b\[200~.*?\x1b\[201~|\x1b\[Z|.", typed):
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
            elif piece == SHIFT_TAB:
                may_bypass = any("dangerously" in word or word == "bypassPermissions" for word in sys.argv)
                cycle = [mode for mode in MODES if may_bypass or mode != "bypassPermissions"]
                self.mode = cycle[(cycle.index(self.mode) + 1) % len(cycle)]
                log("mode", mode=self.mode)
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
        elif text.strip() == "/tasks":
            for task in self.tasks:
                os.killpg(task.pid, signal.SIGKILL)
                task.wait()
            self.tasks = []
            self.status("idle")
        elif text.strip() == "/exit":
            sys.exit(0)
        elif text.strip():
            self.turn(text)

    def turn(self, prompt, kind="turn"):
        log(kind, prompt=prompt, conversation=self.conversation)
        self.draw()
        while told("silent"):
            self.read("silence", 0.1)
        # The real one stamps a prompt well before its hooks run, and writes it after them.
        submitted, self.started["promptedAt"] = now(), time.time() * 1000
        self.status("busy")
        time.sleep(0.015)
        if (reason := self.hook("UserPromptSubmit", prompt=prompt)) is not None:
            self.reject(prompt, reason)
            return
        self.record("user", prompt, timestamp=submitted, permissionMode=self.mode)
        log("transcribed", conversation=self.conversation)
        directives = dict(re.findall(r"(?s)\[\[(\w+) ?(.*?)\]\]", prompt))
        try:
            self.draw("esc to interrupt")
            self.act(directives)
            self.work(directives)
            log("worked")
            failed = self.fail(directives) or self.finish(directives.get("say", "done"))
        except CancelledError as error:
            log("cancelled")
            self.status("idle")
            if error.args:
                self.record("user", [{"type": "text", "text": error.args[0]}])
            else:
                self.draft = prompt
            return
        if "late" in directives:
            self.hook("PostToolUse", agent_id="sub", tool_input={"command": "true"}, tool_response={"stdout": ""})
        log("turn-end", failed=bool(failed))

    def reject(self, prompt, reason):
        self.draft = prompt
        self.status("idle")
        content = f"UserPromptSubmit operation blocked by hook:\n{reason}\n\nOriginal prompt: {prompt}"
        ending = {"ending": {"kind": "blocked_by_hook", "reason": reason}, "promptKept": False}
        entry = {"type": "system", "subtype": "informational", "content": content, "promptSubmitEnding": ending}
        append(self.moved() or self.transcript, {**entry, "timestamp": now()})
        log("rejected", prompt=prompt, reason=reason)

    def work(self, directives):
        """Keep the turn going for as long as the directives and the behaviour say."""
        began, streams_for = time.monotonic(), float(directives.get("slow", 0))
        hangs = directives.keys() & {"hold", "mute"}
        while hangs or told("hold") or time.monotonic() - began < max(streams_for, told("work_for") or 0):
            if streaming := time.monotonic() - began < streams_for:
                self.hook("MessageDisplay", delta="tick\n")
            if self.read("turn", 0.2 if streaming else 0.1) == "\x1b":
                raise CancelledError(*[] if "mute" in directives else ["[Request interrupted by user]"])

    def fail(self, directives):
        """End the turn in an error, if it is to have one."""
        code = int(directives.get("err", 0))
        if error := ERRORS.get(code, "server_error") if code else told("fail"):
            text = f"API Error: {code} mock {code}" if code else told("fail_message") or "API Error"
            self.say(text, "stop_sequence", isApiErrorMessage=True, error=error)
            self.hook("StopFailure", error=error, last_assistant_message=text)
            self.status("idle")
        return error

    def finish(self, answer):
        """Answer, and answer again for as long as a Stop hook blocks."""
        self.has_shell, active = bool(told("background")), False
        while True:
            self.say(answer)
            tasks = [{"type": "shell", "status": "running"}] * (len(self.tasks) + self.has_shell)
            reason = self.hook("Stop", last_assistant_message=answer, background_tasks=tasks, stop_hook_active=active)
            if reason is None:
                break
            self.record("user", f"Stop hook feedback:\n{reason}", isMeta=True, hookFeedback={"event": "Stop"})
            log("prolonged", reason=reason)
            self.work(dict(re.findall(r"\[\[(\w+) ?(.*?)\]\]", reason)))
            answer, active = f"after {reason}", True
        ended = now()
        self.status("idle")
        self.record("system", subtype="turn_duration", timestamp=ended)

    def act(self, directives):
        if count := int(directives.get("spend", 0)):
            used = {"input_tokens": count, "cache_read_input_tokens": 10 * count}
            self.record("assistant", [], more={"id": uuid.uuid4().hex, "usage": used, "stop_reason": "tool_use"})
        if directives.keys() & {"dialog", "tool", "background"}:
            self.record("assistant", [{"type": "tool_use", "name": "Bash"}], more={"stop_reason": "tool_use"})
        if "dialog" in directives:
            self.status("waiting")
            self.hook("PermissionRequest", tool_name="Bash", tool_input={"command": "rm -rf build"})
            self.dialog(PERMISSION, True)
            if told("second_dialog"):
                self.dialog(PERMISSION.replace("rm -rf build", "rm -rf build src"), True)
            self.status("busy")
            self.draw("esc to interrupt")
        if command := directives.get("tool"):
            output = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
            self.hook(
                "PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response={"stdout": output}
            )
            self.record("user", [{"type": "tool_result", "content": output}])
        if command := directives.get("background"):
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            self.tasks.append(subprocess.Popen(command, shell=True, start_new_session=True, **streams))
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
