"""The environment variables that `add` stores, as shell patterns. docs/environment.md lists the same."""

from collections.abc import Sequence
from typing import NamedTuple

from hostagent.agents.common.base import Agent
from hostagent.model.accounts import Group


class Variables(NamedTuple):
    settings: Sequence[str]  # each comes from the last place that has it
    groups: Sequence[Group]


# For every session. The shims of asdf, mise and Volta find their programs by these.
ALWAYS = (
    "PATH LANG LANGUAGE LC_* ASDF_*DIR ASDF_*_VERSION ASDF_CONFIG_FILE MISE_*_DIR MISE_*_VERSION MISE_*CONFIG_FILE "
    "MISE_ENV VOLTA_HOME NVM_DIR ASDF_*FILENAME MISE_*FILENAME MISE_*FILENAMES"
).split()
# For every agent. A proxy or a gateway often has a certificate authority of its own.
CERTIFICATES = "NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR".split()

PROXY = Group(
    routes="HTTPS_PROXY HTTP_PROXY ALL_PROXY https_proxy http_proxy all_proxy".split(),
    defaults="NO_PROXY no_proxy".split(),
)
_AWS_SECRETS = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN".split()
AWS = Group(
    keys=[*_AWS_SECRETS, *"AWS_PROFILE AWS_ROLE_ARN AWS_WEB_IDENTITY_TOKEN_FILE AWS_BEARER_TOKEN_BEDROCK".split()],
    routes="AWS_ENDPOINT_URL AWS_ENDPOINT_URL_BEDROCK* AWS_ENDPOINT_URL_STS".split(),
    defaults="AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_CA_BUNDLE".split(),
    secrets=_AWS_SECRETS,
)
_GOOGLE_SECRETS = "GOOGLE_CLOUD_ACCESS_TOKEN CLOUDSDK_AUTH_ACCESS_TOKEN".split()
GOOGLE_CLOUD = Group(
    keys=[*_GOOGLE_SECRETS, *"GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG CLOUDSDK_ACTIVE_CONFIG_NAME".split()],
    defaults=(
        "GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_PROJECT_ID GOOGLE_CLOUD_QUOTA_PROJECT GOOGLE_CLOUD_LOCATION GCLOUD_PROJECT "
        "ANTHROPIC_VERTEX_PROJECT_ID CLOUD_ML_REGION VERTEX_REGION_* VERTEX_LOCATION"
    ).split(),
    secrets=_GOOGLE_SECRETS,
)

_CLOUDS = {"aws": AWS, "google": GOOGLE_CLOUD}


def of(agent: Agent) -> Variables:
    """Return what an agent's declaration names. Its own accounts come first, because one may select a cloud."""
    if not agent.variables and agent.name in VARIABLES:
        return VARIABLES[agent.name]
    own = [Group(**{str(part): names for part, names in account.items()}) for account in agent.accounts]
    clouds = [_CLOUDS[name]._replace(switches=switches) for name, switches in agent.clouds.items()]
    return Variables(agent.variables, (*own, *clouds, PROXY))


_CLAUDE_AWS = "CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_MANTLE CLAUDE_CODE_USE_ANTHROPIC_AWS".split()
_CLAUDE_GOOGLE = "CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD".split()
_CLAUDE = Group(
    keys=(
        "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_PROFILE ANTHROPIC_AWS_API_KEY "
        "ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_AUTH_TOKEN"
    ).split(),
    routes=[
        *"ANTHROPIC_BASE_URL ANTHROPIC_*_BASE_URL ANTHROPIC_FOUNDRY_RESOURCE".split(),
        *(*_CLAUDE_AWS, *_CLAUDE_GOOGLE, "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_GATEWAY"),
    ],
    extras=(
        "ANTHROPIC_CUSTOM_HEADERS CLAUDE_CODE_SKIP_*_AUTH ANTHROPIC_*WORKSPACE_ID ANTHROPIC_GOOGLE_CLOUD_* "
        "ANTHROPIC_BEDROCK_*"
    ).split(),
)
_OPENAI = Group(["OPENAI_API_KEY"], ["OPENAI_BASE_URL"], "OPENAI_ORGANIZATION OPENAI_PROJECT".split())

VARIABLES = {
    "claude": Variables(
        (
            "CLAUDE_CONFIG_DIR ANTHROPIC_*MODEL ANTHROPIC_*_AWS_REGION DISABLE_AUTOUPDATER DISABLE_TELEMETRY "
            "DISABLE_ERROR_REPORTING CLAUDE_CODE_DISABLE_* CLAUDE_CODE_MAX_* CLAUDE_CODE_USE_* CLAUDE_CODE_CLIENT_CERT "
            "CLAUDE_CODE_CLIENT_KEY*"
        ).split(),
        (_CLAUDE, AWS._replace(switches=_CLAUDE_AWS), GOOGLE_CLOUD._replace(switches=_CLAUDE_GOOGLE), PROXY),
    ),
    "codex": Variables(
        "CODEX_HOME CODEX_SQLITE_HOME CODEX_CA_CERTIFICATE CODEX_OSS_*".split(),
        (_OPENAI._replace(keys="OPENAI_API_KEY CODEX_API_KEY CODEX_ACCESS_TOKEN".split()), PROXY),
    ),
    "copilot": Variables(
        (
            "COPILOT_HOME COPILOT_MODEL COPILOT_OFFLINE COPILOT_AUTO_* COPILOT_ALLOW_ALL "
            "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
        ).split(),
        (
            Group("COPILOT_GITHUB_TOKEN GH_TOKEN GITHUB_TOKEN".split(), "COPILOT_GH_HOST GH_HOST".split()),
            Group(
                "COPILOT_PROVIDER_API_KEY COPILOT_PROVIDER_BEARER_TOKEN".split(),
                ["COPILOT_PROVIDER_BASE_URL"],
                ["COPILOT_PROVIDER_*"],
            ),
            PROXY,
        ),
    ),
    "gemini": Variables(
        "GEMINI_CLI_HOME GEMINI_MODEL GEMINI_SYSTEM_MD GEMINI_CLI_*_PATH GEMINI_DEFAULT_AUTH_TYPE".split(),
        (
            Group(
                "GEMINI_API_KEY GOOGLE_API_KEY GEMINI_CLI_USE_COMPUTE_ADC".split(),
                (
                    "GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_GCA "
                    "CODE_ASSIST_ENDPOINT"
                ).split(),
                "GEMINI_API_KEY_* GEMINI_CLI_CUSTOM_HEADERS GOOGLE_GENAI_* CODE_ASSIST_*".split(),
            ),
            GOOGLE_CLOUD._replace(switches="GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_GCA".split()),
            PROXY,
        ),
    ),
    "opencode": Variables(
        (
            "XDG_CONFIG_HOME XDG_DATA_HOME OPENCODE_CONFIG* OPENCODE_TUI_CONFIG OPENCODE_DB OPENCODE_PERMISSION "
            "OPENCODE_MODELS_* OPENCODE_DISABLE_* OPENCODE_ENABLE_* OPENCODE_EXPERIMENTAL* OPENCODE_SERVER_* "
            "OPENCODE_API_KEY OPENCODE_AUTH_CONTENT OPENROUTER_API_KEY"
        ).split(),
        (
            Group(["ANTHROPIC_API_KEY"], ["ANTHROPIC_BASE_URL"]),
            _OPENAI,
            Group("GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY".split()),
            AWS,
            GOOGLE_CLOUD,
            PROXY,
        ),
    ),
}
