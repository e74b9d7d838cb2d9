"""Pages on other origins, and the service under a proxy's path, in Chromium."""

from urllib.parse import urlsplit

import pytest
import yaml
from playwright.sync_api import Error, expect

from tests.support.http import Client
from tests.support.samples import coin
from tests.support.topology import nginx_serving

KEY = "a-long-enough-write-key"
CALL = """async ([url, method, body, headers]) => {
    const answer = await fetch(url, { method, body: body && JSON.stringify(body), headers });
    return { status: answer.status, headers: Object.fromEntries(answer.headers), json: await answer.json() };
}"""


@pytest.fixture(scope="module")
def sites():
    """Two origins that are not the service's."""
    blank = "server { listen ${LISTEN}; access_log off; default_type text/html; return 200 '<p>'; }"
    with nginx_serving(blank) as first, nginx_serving(blank) as second:
        yield first, second


def test_by_default_no_other_origin_can_call(page, running, sites):
    page.goto(sites[0])
    with pytest.raises(Error, match="Failed to fetch"):
        page.evaluate(CALL, [f"{running.url}/v1/models", "GET", None, {}])


@pytest.mark.parametrize("keys", [{}, {"write_keys": KEY}], ids=["no keys", "keys"])
def test_a_listed_origin_can_do_everything_and_another_nothing(page, server, sites, keys):
    running = server(cors_origins=f"https://app.example, {sites[0]}/", **keys)
    usual = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {KEY}"} if keys else {})

    def call(method, path, body=None, headers=usual):
        return page.evaluate(CALL, [running.url + path, method, body, headers])

    page.goto(sites[0])
    put = call("PUT", "/v1/models/coin", coin(0.25), usual | {"Idempotency-Key": "first"})
    assert (put["status"], put["headers"]["location"]) == (201, "/v1/models/coin@1")
    edit = {"variables": {"Coin": {"table": [0.75, 0.25]}}}
    assert (
        call("PATCH", "/v1/models/coin", edit, usual | {"If-Match": put["headers"]["etag"]})["status"] == 201
    )
    answer = call("POST", "/v1/models/coin/posterior", {})
    assert answer["json"]["posteriors"]["Coin"]["heads"] == pytest.approx(0.75)
    assert call("POST", "/v1/models/coin/posterior", {"targets": ["Coim"]})["json"]["near_matches"] == [
        "Coin"
    ]
    assert call("GET", "/nowhere")["json"]["code"] == "not_found"
    assert call("GET", "/v1/models", headers={})["status"] == (401 if keys else 200)

    page.goto(sites[1])
    # The second needs no preflight, so it does reach the service.
    for method, path, headers in (("PUT", "coin", usual), ("POST", "coin/fit", {})):
        with pytest.raises(Error, match="Failed to fetch"):
            call(method, f"/v1/models/{path}", coin(0.5), headers)
    assert running.get("/v1/models/coin").json["version"] == 2
    assert f'/fit","status":{401 if keys else 403}' in running.log


@pytest.fixture(scope="module")
def prefixed(module_server):
    running = module_server("--examples", path_prefix="/team/beliefs")
    # More than the explorer lists at once.
    for number in range(110):
        running.put(f"/v1/models/z{number:03}", json=coin(0.5))
    return running


@pytest.fixture(scope="module", params=["", "/"], ids=["prefix passed on", "prefix taken off"])
def front(request, prefixed):
    site = """server { listen ${LISTEN}; access_log off; location / { return 404; }
        location /team/beliefs/ { proxy_pass ${UPSTREAM}; proxy_set_header Host $http_host; } }"""
    with nginx_serving(site, UPSTREAM=prefixed.url + request.param) as url:
        yield f"{url}/team/beliefs"


def test_links_and_the_specification_follow_the_prefix(front):
    host = Client(f"http://{urlsplit(front).netloc}")
    put = host.put("/team/beliefs/v1/models/coin", json=coin(0.25))
    assert host.get(put.headers["Location"]).json["name"] == "coin"
    first = host.get("/team/beliefs/v1/models?limit=1").json
    assert host.get(first["next"]).json["models"] != first["models"]
    assert "/team/beliefs/docs" in host.get("/team/beliefs/nowhere").json["detail"]
    text = host.get("/team/beliefs/openapi.yaml").text
    assert yaml.load(text, yaml.CSafeLoader)["servers"] == [{"url": "/team/beliefs"}]
    host.close()


def test_the_explorer_and_the_reference_follow_the_prefix(page, front):
    page.goto(f"{front}/#model=burglary&e.JohnCalls=true")
    page.wait_for_selector("[data-variable=JohnCalls].observed")
    expect(page.locator("#curl")).to_contain_text(f"{front}/v1/models/burglary")
    page.click("#more-models")
    expect(page.locator("#models")).to_contain_text("z109")
    page.click("a[href=docs]")
    page.click("#operations-queries-query_posterior .opblock-summary-control")
    page.click("button.execute")
    expect(page.locator(".live-responses-table")).to_contain_text("0.28417")
    expect(page.locator(".request-url")).to_contain_text(f"{front}/v1/models/burglary/posterior")
    assert page.errors == []


def test_the_prefix_alone_leads_to_the_explorer(page, prefixed):
    page.goto(f"{prefixed.url}/team/beliefs#model=burglary")
    page.wait_for_selector("[data-variable=Burglary]")
    assert page.errors == []
