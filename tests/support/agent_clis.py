"""Pinned copies of the real agent CLIs, set up to talk to the mock model."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from tests.support import cache, mock_model, network
from tests.support.commands import missing

NODE = "node@24.11.1"
PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.4",
    "copilot": "@github/copilot@1.0.102",
    "opencode": "opencode-ai@1.19.5",
    "gemini": "@google/gemini-cli@0.72.0",
    "qwen": "@qwen-code/qwen-code@0.24.4",
    "pi": "@mariozechner/pi-coding-agent@0.73.1",
}
AGENTS = tuple(PACKAGES)
MADE_UP_KEY = "made-up"


@dataclass(frozen=True)
class Launch:
    """How to run an agent against the mock: `env` is its whole environment, and `args` follow its name."""

    env: dict
    args: list


def unavailable():
    """Why the agents cannot run here, or None."""
    return missing("npm") or network.unavailable()


def install(agent):
    """Install an agent on first use. The folder holds all it needs, so it can be bound into a throwaway host."""
    packages = [NODE, PACKAGES[agent]]

    def build(folder):
        cache.build_step("npm", "install", "--no-audit", "--no-fund", "--prefix", folder, *packages)

    return cache.build_once(agent, packages, build)


def prepare(agent, home, url=mock_model.URL, *, box=None):
    """Set up a fresh `home` for an agent: onboarded, offline, asking before it runs a command, trusting no folder.

    Several agents can share a home. With `box`, the home is dev's in that running `Box`, which must bind
    `install(agent)`.
    """
    home = Path(home)
    files, env, args = SETUPS[agent](url)
    for name, text in files.items():
        if box:
            box.write(home / name, text, user="dev")
        else:
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
    if not box:
        home.mkdir(parents=True, exist_ok=True)
    path = os.pathsep.join([str(install(agent) / "node_modules/.bin"), "/usr/local/bin", "/usr/bin", "/bin"])
    return Launch({"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", **env}, args)


def _claude(url):
    env = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_AUTH_TOKEN": MADE_UP_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }
    # The settings repeat the switches for a launcher that passes on only some variables.
    switches = {name: value for name, value in env.items() if not name.startswith("ANTHROPIC_")}
    files = {
        ".claude.json": json.dumps({"hasCompletedOnboarding": True}),
        ".claude/settings.json": json.dumps({"env": switches, "promptSuggestionEnabled": False}),
    }
    return files, env, ["--permission-mode", "manual"]


def _codex(url):
    config = f"""\
check_for_update_on_startup = false
model_provider = "mock"
approval_policy = "on-request"
suppress_unstable_features_warning = true
analytics.enabled = false
feedback.enabled = false
features = {{ daemon_updates = false, plugins = false, apps = false, default_mode_request_user_input = true }}

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
    return {".codex/config.toml": config}, {"OPENAI_API_KEY": MADE_UP_KEY}, []


def _copilot(url):
    env = {
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_MODEL": "mock",
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_API_KEY": MADE_UP_KEY,
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
    }
    return {}, env, []


def _opencode(url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": MADE_UP_KEY},
        "models": {"mock": {"name": "mock"}},
    }
    config = {
        "autoupdate": False,
        "share": "disabled",
        "model": "mock/mock",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
        "permission": {"bash": "ask"},
    }
    switches = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH", "SHARE")
    files = {".config/opencode/opencode.json": json.dumps(config), ".npmrc": "offline=true\n"}
    return files, {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}, []


def _gemini(url):
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "telemetry": {"enabled": False},
    }
    env = {"GEMINI_API_KEY": MADE_UP_KEY, "GOOGLE_GEMINI_BASE_URL": url}
    return {".gemini/settings.json": json.dumps(settings)}, env, ["--model", "gemini-2.5-flash"]


def _qwen(url):
    settings = {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "openai"}},
        "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        "model": {"generationConfig": {"maxRetries": 0, "contextWindowSize": 2_000_000}},
        "permissions": {"allow": ["Agent"]},
        "tools": {"approvalMode": "default", "useRipgrep": False},
    }
    env = {"OPENAI_API_KEY": MADE_UP_KEY, "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "mock"}
    return {".qwen/settings.json": json.dumps(settings)}, env, []


# pi itself asks nothing. Its users add that with extensions like this one.
_PI_ASKING = """\
export default function (pi) {
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (toolName !== "bash" || !ctx.hasUI || (await ctx.ui.confirm("Run this command?", input.command))) return
    return { block: true, reason: "refused" }
  })
  pi.registerTool({
    name: "question", label: "Question", description: "Ask the user", parameters: { type: "object", properties: {} },
    async execute(id, { questions: [{ question, options }] }, signal, update, ctx) {
      const chosen = await ctx.ui.select(question, options.map((option) => option.label), { signal })
      return { content: [{ type: "text", text: chosen ?? "no answer" }], details: {} }
    },
  })
}
"""


def _pi(url):
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": MADE_UP_KEY, "models": [{"id": "mock"}]}
    retry = {"maxRetries": 1, "baseDelayMs": 200, "provider": {"maxRetries": 0}}
    files = {
        ".pi/agent/models.json": json.dumps({"providers": {"mock": provider}}),
        ".pi/agent/settings.json": json.dumps({"defaultProvider": "mock", "defaultModel": "mock", "retry": retry}),
        ".pi/agent/extensions/asking.js": _PI_ASKING,
    }
    return files, {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}, []


SETUPS = {
    "claude": _claude,
    "codex": _codex,
    "copilot": _copilot,
    "opencode": _opencode,
    "gemini": _gemini,
    "qwen": _qwen,
    "pi": _pi,
}
