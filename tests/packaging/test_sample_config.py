import re

import yaml

from hostagent import agents
from hostagent.config import settings_file
from hostagent.model.settings import Settings
from tests.support.user import ROOT

SAMPLE = ROOT / "packaging/config.yaml"
# Prose has one space after its #.
UNCOMMENTED = re.sub(r"(?m)^#(?=[a-z]|  )", "", SAMPLE.read_text())


def test_as_installed_it_sets_nothing():
    assert yaml.safe_load(SAMPLE.read_text()) is None
    assert settings_file.load([str(SAMPLE)], agents.AGENTS) == Settings()


def test_it_names_every_key():
    named = set()
    for section, value in yaml.safe_load(UNCOMMENTED).items():
        named |= {f"{section}.{key}" for key in value} if isinstance(value, dict) and value else {section}
    assert named == {*settings_file.KEYS, *settings_file.LISTS, "groups", "screens"}


def test_each_value_is_the_default(tmp_path):
    (tmp_path / "config.yaml").write_text(UNCOMMENTED)
    assert settings_file.load([str(tmp_path / "config.yaml")], agents.AGENTS) == Settings()
