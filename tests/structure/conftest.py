import pytest

from tests.support.tables import Learner


@pytest.fixture
def learner(client):
    return Learner(client)
