import pytest

from shelf import Shelf


@pytest.fixture
def shelf(lab):
    return Shelf(lab)
