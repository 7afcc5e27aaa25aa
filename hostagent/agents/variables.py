"""The environment variables of each agent that `add` stores, as shell patterns."""

from collections.abc import Sequence
from typing import NamedTuple


class Variables(NamedTuple):
    settings: Sequence[str]
    account: Sequence[str]


VARIABLES = {
    "claude": Variables(
        (
            "CLAUDE_CONFIG_DIR",
            "ANTHROPIC_*MODEL",
            "DISABLE_AUTOUPDATER",
            "DISABLE_TELEMETRY",
            "DISABLE_ERROR_REPORTING",
            "CLAUDE_CODE_DISABLE_*",
            "CLAUDE_CODE_MAX_*",
        ),
        (
            "ANTHROPIC_*BASE_URL",
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "ANTHROPIC_CUSTOM_HEADERS",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "CLAUDE_CODE_USE_*",
            "ANTHROPIC_FOUNDRY_*",
            "ANTHROPIC_VERTEX_PROJECT_ID",
            "AWS_BEARER_TOKEN_BEDROCK",
        ),
    ),
    "codex": Variables(
        ("CODEX_HOME", "CODEX_SQLITE_HOME", "CODEX_CA_CERTIFICATE"),
        (
            "OPENAI_API_KEY",
            "OPENAI_BASE_URL",
            "OPENAI_ORGANIZATION",
            "OPENAI_PROJECT",
            "CODEX_API_KEY",
            "CODEX_ACCESS_TOKEN",
            "CODEX_OSS_*",
        ),
    ),
    "copilot": Variables(
        (
            "COPILOT_HOME",
            "COPILOT_MODEL",
            "COPILOT_OFFLINE",
            "COPILOT_AUTO_*",
            "COPILOT_ALLOW_ALL",
            "COPILOT_CUSTOM_INSTRUCTIONS_DIRS",
        ),
        ("COPILOT_PROVIDER_*", "COPILOT_GITHUB_TOKEN", "COPILOT_GH_HOST", "GH_TOKEN", "GITHUB_TOKEN", "GH_HOST"),
    ),
    "gemini": Variables(
        ("GEMINI_CLI_HOME", "GEMINI_MODEL", "GEMINI_SYSTEM_MD", "GEMINI_CLI_*_PATH", "GEMINI_DEFAULT_AUTH_TYPE"),
        (
            "GEMINI_API_KEY*",
            "GEMINI_CLI_CUSTOM_HEADERS",
            "GEMINI_CLI_USE_COMPUTE_ADC",
            "GOOGLE_API_KEY",
            "GOOGLE_*_BASE_URL",
            "GOOGLE_APPLICATION_CREDENTIALS",
            "GOOGLE_CLOUD_*",
            "GOOGLE_GENAI_*",
            "CODE_ASSIST_*",
        ),
    ),
    "opencode": Variables(
        (
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
            "OPENCODE_CONFIG*",
            "OPENCODE_TUI_CONFIG",
            "OPENCODE_DB",
            "OPENCODE_PERMISSION",
            "OPENCODE_MODELS_*",
            "OPENCODE_DISABLE_*",
            "OPENCODE_ENABLE_*",
            "OPENCODE_EXPERIMENTAL*",
            "OPENCODE_SERVER_*",
        ),
        (
            "OPENCODE_API_KEY",
            "OPENCODE_AUTH_CONTENT",
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_BASE_URL",
            "OPENAI_API_KEY",
            "OPENAI_BASE_URL",
            "OPENROUTER_API_KEY",
            "GEMINI_API_KEY",
            "GOOGLE_GENERATIVE_AI_API_KEY",
        ),
    ),
}
