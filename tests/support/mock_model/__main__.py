"""Serve the mock model on 127.0.0.1: python3 tests/support/mock_model FOLDER [PORT]

It needs only the standard library. FOLDER holds its logs and control.json; `MockModel` reads and writes them.
"""

import json
import re
import select
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import calls
from dialects import BY_PATH_ENDING

DIRECTIVE = re.compile(r"\[\[(slow|hold|mute|err|tool|background|ask|delegate|call)\b ?(.*?)\]\]")
# What the agents themselves write in the user's name, as whole messages or around a prompt.
ADDED_CONTEXT = re.compile(
    r"\s*<(system-reminder|system_reminder|environment_context|turn_aborted|session_context|hook_context"
    r"|current_datetime|reminder)>.*?</\1>\s*",
    re.DOTALL,
)
ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
HOLD_POLL_SECONDS = 0.2
LOG_LOCK = threading.Lock()


def newest_input(history):
    """The role and text of what the model is asked to answer: a user's prompt or a tool's result."""
    for role, text in reversed(history):
        if role == "result":
            return role, text
        if role == "user" and (prompt := ADDED_CONTEXT.sub("", text)):
            return role, prompt
    return None, ""


def read_control():
    path = FOLDER / "control.json"
    return json.loads(path.read_text()) if path.exists() else {}


def count_lines(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def paced(pieces, gap, wait):
    """Yield the pieces `gap` seconds apart, then call `wait`."""
    yield pieces[0]
    for piece in pieces[1:]:
        time.sleep(gap)
        yield piece
    wait()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send_json(200, {"object": "list", "data": [{"id": "mock", "object": "model"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = urlsplit(self.path).path
        dialect = next((dialect for ending, dialect in BY_PATH_ENDING.items() if path.endswith(ending)), None)
        with suppress(ConnectionError):
            if dialect:
                self.answer(dialect, body)
            elif path.endswith(("/count_tokens", ":countTokens")):
                self.send_json(200, {"input_tokens": 10, "totalTokens": 10})
            else:
                self.send_json(404, {})

    def answer(self, dialect, body):
        history = [entry for entry in dialect.history(body) if entry[0] not in ("system", "developer")]
        role, prompt = newest_input(history)
        tools = dialect.tools(body)
        # Requests for a title or a summary offer no tools.
        log = "side-calls" if not tools else "turns" if role == "user" else "tool-results"
        directives = dict(DIRECTIVE.findall(prompt)) if log == "turns" else {}
        control = read_control()

        failure = {"status": int(directives["err"])} if "err" in directives else control.get("failure")
        call = None
        if "tool" in directives:
            call = calls.shell(directives["tool"], tools, body)
        elif "background" in directives:
            call = calls.background(directives["background"], tools, body)
        elif "ask" in directives:
            call = calls.ask(tools)
        elif "delegate" in directives:
            call = calls.delegate(tools, directives["delegate"])
        elif "call" in directives:
            name, _, arguments = directives["call"].partition(" ")
            call = name, json.loads(arguments or "{}")

        # Numbers come from the log, so they carry on after the mock's host reboots.
        with LOG_LOCK, open(FOLDER / f"{log}.jsonl", "a") as file:
            number = count_lines(FOLDER / f"{log}.jsonl") + 1
            word = {"turns": "REPLY", "tool-results": "TOOL-DONE", "side-calls": "SIDE"}[log]
            ticks, _, gap = directives.get("slow", "0").partition(" ")
            pieces = [f"{word}-{number}\n", *(f"tick {n}\n" for n in range(int(ticks)))]
            pieces[-1] = pieces[-1].rstrip()
            record = {
                "number": number,
                "time": time.time(),
                "prompt": prompt,
                "history": history,
                "status": failure["status"] if failure else 200,
                "reply": "" if failure or call else "".join(pieces),
            }
            if log == "turns":
                (FOLDER / "last-turn.json").write_text(json.dumps(body))
            print(json.dumps(record), file=file)

        def wait_if(held):
            while held and read_control().get("releases") == control.get("releases"):
                if select.select([self.connection], [], [], HOLD_POLL_SECONDS)[0]:
                    raise ConnectionError("the client has gone")

        wait_if("mute" in directives)
        if failure:
            self.send_failure(**failure)
        elif body.get("stream") or ":stream" in self.path:
            held = "hold" in directives or (bool(tools) and control.get("hold"))
            self.send_events(dialect.events(body, paced(pieces, float(gap or 1), lambda: wait_if(held)), call))
        else:
            self.send_json(200, dialect.whole(body, "".join(pieces)))

    def send_failure(self, status, message=None, headers=None, fields=None):
        if status is None:
            return
        error = {"type": ERROR_TYPES.get(status, "api_error"), "message": message or f"mock {status}"}
        # Gemini reads a numeric code, which stops Codex from reading the rest.
        if "/models/" in self.path:
            error["code"] = status
            if wait := (headers or {}).get("retry-after"):
                error["details"] = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{wait}s"}]
        self.send_json(status, {"type": "error", "error": error | (fields or {})}, headers)

    def send_json(self, status, document, headers=None):
        data = json.dumps(document).encode()
        self.send_head(status, {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})})
        self.wfile.write(data)

    def send_events(self, events):
        self.send_head(200, {"Content-Type": "text/event-stream"})
        for event in events:
            self.wfile.write(event.encode())

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    FOLDER = Path(sys.argv[1])
    FOLDER.mkdir(parents=True, exist_ok=True)
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
