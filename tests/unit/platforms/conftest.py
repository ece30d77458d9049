import pytest
from ansible import constants


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    monkeypatch.setattr(constants, "ANSIBLE_HOME", str(tmp_path / "home"))
