import pytest

from tests.outside import project_in


@pytest.fixture
def project(tmp_path, task_file, monkeypatch):
    yield from project_in(tmp_path, task_file, monkeypatch)
