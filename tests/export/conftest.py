import pytest

from tests.export.made import Made


@pytest.fixture
def made(tmp_path):
    return Made(tmp_path)
