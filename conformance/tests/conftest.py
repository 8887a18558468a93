import pytest

from conform_command import Conform


@pytest.fixture
def conform(tmp_path):
    return Conform(tmp_path)
