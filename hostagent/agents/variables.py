"""The environment variables that `add` stores, as shell patterns. Each agent's own are in its declaration."""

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
    own = [Group(**{str(part): names for part, names in account.items()}) for account in agent.accounts]
    clouds = [_CLOUDS[name]._replace(switches=switches) for name, switches in agent.clouds.items()]
    return Variables(agent.variables, (*own, *clouds, PROXY))
