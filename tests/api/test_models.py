import json
import math
from datetime import UTC, datetime, timedelta

import pytest

from beliefd.resources import EXAMPLES
from tests.support.samples import ask_coin, coin, heads_in, heads_of, refusal


@pytest.fixture
def api(each_client):
    """With coin@1, coin@2 and coin@3, which show heads one, two and three times in ten."""
    for tenths in (1, 2, 3):
        assert each_client.put("/v1/models/coin", json=coin(tenths / 10)).status_code == 201
    return each_client


def numbers(api):
    return [entry["version"] for entry in api.get("/v1/models/coin/versions").json["versions"]]


def test_an_upload_is_described_as_it_is_read_back(each_client):
    put = each_client.put("/v1/models/b", data=(EXAMPLES / "burglary.json").read_bytes())
    got = each_client.get(put.headers["Location"])
    assert put.status_code == 201
    assert put.json == {**got.json, "warnings": []}
    assert put.headers["ETag"] == got.headers["ETag"] == f'"{got.json["digest"]}"'
    assert [got.json[field] for field in ("name", "version", "kind", "aliases")] == ["b", 1, "network", []]
    assert got.json["parameters"] == 10
    assert got.json["log10_joint_size"] == pytest.approx(math.log10(32))
    assert got.json["variables"][2] == {
        "name": "Alarm",
        "states": ["true", "false"],
        "parents": ["Burglary", "Earthquake"],
    }
    assert abs(datetime.fromisoformat(got.json["created_at"]) - datetime.now(UTC)) < timedelta(minutes=5)


def test_every_example_exports_to_a_document_with_the_same_digest(each_client):
    for path in EXAMPLES.glob("*.json"):
        first = each_client.put(f"/v1/models/{path.stem}", data=path.read_bytes())
        export = each_client.get(f"/v1/models/{path.stem}/export")
        again = each_client.put(f"/v1/models/{path.stem}", data=export.data)
        assert (first.status_code, again.status_code) == (201, 200), path
        assert export.headers["Model-Version"] == f"{path.stem}@1"


def test_each_version_keeps_its_own_numbers(api):
    exports = [api.get(f"/v1/models/{ref}/export").json for ref in ("coin@1", "coin@2", "coin")]
    assert list(map(heads_in, exports)) == [0.1, 0.2, 0.3]


def test_only_the_latest_content_again_adds_no_version(api):
    respelled = json.dumps(coin(0.3), indent=4, sort_keys=True)
    same = api.put("/v1/models/coin", data=respelled)
    earlier = api.put("/v1/models/coin", json=coin(0.1))
    assert (same.status_code, same.json["version"]) == (200, 3)
    assert (earlier.status_code, earlier.json["version"]) == (201, 4)
    assert earlier.json["digest"] == api.get("/v1/models/coin@1").json["digest"]


def test_a_number_is_never_used_again(api):
    assert api.delete("/v1/models/coin@3").status_code == 204
    assert api.get("/v1/models/coin").json["version"] == 2
    assert api.put("/v1/models/coin", json=coin(0.4)).json["version"] == 4
    assert api.delete("/v1/models/coin?all=true").status_code == 204
    assert api.get("/v1/models").json == {"models": [], "next": None}
    assert refusal(api.get("/v1/models/coin/versions")) == (404, "not_found")
    assert api.put("/v1/models/coin", json=coin(0.4)).json["version"] == 5


def test_a_delete_must_say_exactly_what_goes(api):
    api.put("/v1/models/coin/aliases/live", json={"version": 1})
    for target in (
        "coin",
        "coin?all=false",
        "coin@live",
        "coin@live?all=true",
        "coin@2?all=true",
        "coin?al=1",
    ):
        assert refusal(api.delete(f"/v1/models/{target}")) == (422, "invalid_request")
    assert numbers(api) == [3, 2, 1]


def test_preconditions_guard_a_write(api):
    def put(name, heads, **headers):
        headers = {header.replace("_", "-"): value for header, value in headers.items()}
        return api.put(f"/v1/models/{name}", json=coin(heads), headers=headers).status_code

    stale, fresh = (api.get(f"/v1/models/{ref}").headers["ETag"] for ref in ("coin@2", "coin"))
    assert put("coin", 0.5, If_Match=stale) == 412
    assert put("coin", 0.3, If_Match=stale) == 412
    assert put("coin", 0.5, If_Match="") == 412
    assert put("coin", 0.5, If_None_Match="*") == 412
    assert put("new", 0.5, If_Match="*") == 412
    assert refusal(api.delete("/v1/models/coin@3", headers={"If-Match": stale})) == (
        412,
        "precondition_failed",
    )
    assert numbers(api) == [3, 2, 1]
    assert put("coin", 0.5, If_Match=f"{stale}, W/{fresh}") == 201
    assert put("coin", 0.6, If_Match='"4"') == 201
    assert put("new", 0.5, If_None_Match="*") == 201


def test_a_refused_upload_changes_nothing(api):
    assert refusal(api.put("/v1/models/coin", json=coin(1.5))) == (422, "invalid_model")
    assert api.put("/v1/models/coin", json=coin(0.5)).json["version"] == 4


def test_lists_come_in_pages(api):
    def follow(url, key, field):
        pages = []
        while url:
            page = api.get(url).json
            pages.append([entry[field] for entry in page[key]])
            url = page["next"]
        return pages

    for name in ("b", "B", "_a", "a-b", "ab"):
        api.put(f"/v1/models/{name}", json=coin(0.5))
    assert follow("/v1/models?limit=2", "models", "name") == [["B", "_a"], ["a-b", "ab"], ["b", "coin"]]
    assert follow("/v1/models?after=b", "models", "version") == [[3]]
    assert follow("/v1/models/coin/versions?limit=2", "versions", "version") == [[3, 2], [1]]


def test_what_is_not_there_is_named_with_a_way_out(api):
    hints = {
        "coins": "Did you mean 'coin'?",
        "coin@9": "Its latest is 3",
        "coin@0": "Its latest is 3",
        "coin@latest": "name alone",
        "coin@" + "9" * 18: "Its latest is 3",
        "coin@" + "9" * 30: "name@3",
        "coin@": "name@3",
        "co%00in": "name@3",
    }
    for ref, hint in hints.items():
        answer = api.get(f"/v1/models/{ref}")
        assert refusal(answer) == (404, "not_found")
        assert hint in answer.json["detail"]


@pytest.mark.parametrize("name", ["a b", "é", "a@1", "a" * 129, "..", "a%0A", "a%00"])
def test_a_bad_name_is_refused(client, name):
    assert refusal(client.put(f"/v1/models/{name}", json=coin(0.5))) == (422, "invalid_request")


@pytest.mark.parametrize("query", ["limit=0", "limit=x", "limit=1&limit=2", "lmit=5", "after=%00"])
def test_a_bad_query_parameter_is_named(client, query):
    answer = client.get(f"/v1/models?{query}")
    assert refusal(answer) == (422, "invalid_request")
    assert repr(query.partition("=")[0]) in answer.json["detail"]


def test_unknown_routes_and_methods_are_problems_too(client):
    assert refusal(client.get("/v1/nothing")) == (404, "not_found")
    answer = client.post("/v1/models/coin")
    assert refusal(answer) == (405, "method_not_allowed")
    assert "PUT" in answer.headers["Allow"]


def test_a_query_compiles_its_model_once_and_a_delete_reaches_the_cache(api):
    first, second = ask_coin(api, "coin@2"), ask_coin(api, "coin@2")
    assert heads_of(first) == heads_of(second) == pytest.approx(0.2)
    assert "cache;desc=miss" in first.headers["Server-Timing"]
    assert "cache;desc=hit" in second.headers["Server-Timing"]
    assert "engine;dur=" in second.headers["Server-Timing"]
    api.delete("/v1/models/coin@2")
    assert refusal(ask_coin(api, "coin@2")) == (404, "not_found")


def test_a_search_keeps_the_names_with_all_its_words_on_every_page(each_client):
    for name in ("North_churn", "northern-churn", "south-churn", "north"):
        each_client.put(f"/v1/models/{name}", json=coin(0.5))

    def found(search):
        page, names = each_client.get("/v1/models", query_string={"search": search, "limit": 1}).json, set()
        while True:
            names |= {each["name"] for each in page["models"]}
            if not page["next"]:
                return names
            page = each_client.get(page["next"]).json

    assert found("CHURN north") == {"North_churn", "northern-churn"}
    assert (found("h_c"), found("%"), found("肺")) == ({"North_churn"}, set(), set())
    assert each_client.get("/v1/models?search=%00").status_code == 422
