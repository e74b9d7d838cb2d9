"""How the faults in a request's fields are found and told."""

import re

import pytest
from marshmallow import ValidationError

from beliefd.api.schemas.queries import Names
from beliefd.schemas import _narrowed
from tests.support.samples import coin, refusal


def test_names_says_which_one_is_no_string():
    with pytest.raises(ValidationError) as raised:
        Names().deserialize(["a", 1])
    assert list(raised.value.messages) == [1]


def test_faults_are_listed_by_field(client):
    detail = client.post("/v1/models/any/posterior", json=dict.fromkeys("zyxwv", 1)).json["detail"]
    assert re.findall(r"Unknown field '(.)'", detail) == list("vwxyz")


def test_checking_malformed_cases_stops_at_the_time_limit(make_client):
    client = make_client(query_seconds=0.05)
    client.put("/v1/models/coin", json=coin(0.5))
    cases = [{f"field {number}": 1} for number in range(100_000)]
    assert refusal(client.post("/v1/models/coin/posterior", json={"cases": cases})) == (422, "too_complex")


@pytest.mark.parametrize(
    "document", [coin(0.5), {"kind": "joint", "variables": [{"name": "A"}], "table": [0.5, 0.5]}]
)
def test_uploads_do_not_fill_the_memory_of_narrowed_schemas(client, document):
    assert client.put("/v1/models/first", json=document).status_code == 201
    before = _narrowed.cache_info().misses
    assert client.put("/v1/models/second", json=document).status_code == 201
    assert _narrowed.cache_info().misses == before
