"""`beliefd.create_app`, as a host program uses it."""

import gzip
import io
import json
import logging
import os
import subprocess
import sys
from wsgiref.validate import validator

import flask
import pytest
from flask_cors import CORS, cross_origin
from opentelemetry.instrumentation.flask import FlaskInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from werkzeug.middleware.dispatcher import DispatcherMiddleware

import beliefd
from beliefd.api.access import Access, needs
from beliefd.errors import NotFound
from tests.support.samples import ask_coin, coin, heads_of, refusal
from tests.support.server import environment

URL = "/v1/models/coin"
DOCUMENT = json.dumps(coin(0.25)).encode()
KEYS = {"write_keys": "a-key-that-writes", "read_keys": ["a-key-that-reads"]}
WRITER, READER = ({"Authorization": f"Bearer a-key-that-{does}"} for does in ("writes", "reads"))
PREFLIGHT = {"Origin": "https://app.example", "Access-Control-Request-Method": "PUT"}


@pytest.fixture
def create(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("BELIEFD_")]:
        monkeypatch.delenv(name)
    apps = []

    def create(**settings):
        apps.append(beliefd.create_app(**{"database": f"sqlite:///{tmp_path}/{len(apps)}.db", **settings}))
        return apps[-1]

    yield create
    for app in apps:
        app.services.store.database.close()


def test_arguments_win_over_variables_and_variables_over_defaults(create, monkeypatch):
    monkeypatch.setenv("BELIEFD_MAX_BODY_BYTES", "10")
    monkeypatch.setenv("BELIEFD_MAX_VARIABLES", "3")
    client = create(max_body_bytes=1000).test_client()
    assert client.put(URL, json=coin(0.5, padding=2)).status_code == 201
    assert "limit is 3" in client.put(URL, json=coin(0.5, padding=3)).json["detail"]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"databse": "x"}, "no setting databse"),
        ({"max_cases": 0}, "BELIEFD_MAX_CASES"),
        ({"max_cases": 1.5}, "max_cases"),
        ({"max_query_seconds": "nan"}, "max_query_seconds"),
        ({"examples": "perhaps"}, "examples"),
        ({"write_keys": [b"secret-bytes"]}, "write_keys"),
        ({"load": "no-such-folder"}, "no-such-folder is not a folder"),
        ({"cors_origins": "app.example"}, "'app.example' is not an origin"),
        ({"cors_origins": ["https://app.example/page"]}, "BELIEFD_CORS_ORIGINS"),
        ({"cors_origins": "https://*.example"}, "not an origin"),
        ({"cors_origins": "null"}, "not an origin"),
        ({"cors_origins": "*"}, "any web page"),
        ({"path_prefix": "https://app.example/x"}, "BELIEFD_PATH_PREFIX"),
        ({"path_prefix": "/a/../b"}, "Must be a path"),
        ({"path_prefix": "/v1/"}, "routes of its own"),
        ({"database": "mysql://me:secret-word@host/db"}, "must be sqlite"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is(create, settings, named):
    with pytest.raises(ValueError, match=named) as raised:
        create(**settings)
    assert "secret" not in str(raised.value)


@pytest.mark.slow
def test_it_loads_folders_and_names_a_bad_file(create, tmp_path, caplog):
    (folder := tmp_path / "models").mkdir()
    (folder / "coin.json").write_bytes(DOCUMENT)
    with caplog.at_level(logging.INFO, "beliefd"):
        client = create(load=folder, examples=True).test_client()
    assert "coin@1" in caplog.text
    assert heads_of(ask_coin(client, "coin")) == pytest.approx(0.25)
    assert client.get("/v1/models/burglary").status_code == 200
    (folder / "bent.json").write_text(json.dumps(coin(1.5)))
    with pytest.raises(ValueError, match=r"bent\.json"):
        create(load=[folder])


@pytest.mark.parametrize(
    ("peer", "status"),
    [
        ("127.0.0.2", 200),
        ("::1", 200),
        ("::ffff:127.0.0.1", 200),
        ("192.0.2.1", 403),
        ("::ffff:192.0.2.1", 403),
    ],
)
def test_with_no_keys_only_loopback_peers_are_answered(client, peer, status):
    headers = {"X-Forwarded-For": "127.0.0.1"}
    assert client.get("/v1/models", headers=headers, environ_base={"REMOTE_ADDR": peer}).status_code == status


def test_two_apps_share_no_models_keys_or_metrics(create):
    first, second = create().test_client(), create(**KEYS).test_client()
    assert first.put(URL, data=DOCUMENT).status_code == 201
    assert [second.get(URL, headers=key).status_code for key in ({}, READER)] == [401, 404]
    assert 'status="201"' in first.get("/metrics").text
    assert 'status="201"' not in second.get("/metrics", headers=READER).text


HOST_PROGRAM = """
import gc, logging, signal, sys
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.test import Client

import beliefd
assert not {"flask", "numba", "polars"} & set(sys.modules)
def state():
    logs = [(each.level, list(each.handlers)) for each in (logging.root, logging.getLogger("beliefd"))]
    signals = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)]
    return logs, signals, gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), sys.getswitchinterval()
before = state()
assert beliefd.create_app(examples=True).test_client().get("/v1/models/xyz").status_code == 200
assert state() == before, (state(), before)
"""


@pytest.mark.slow
def test_the_host_program_keeps_its_logging_collector_and_signals(kernels, tmp_path):
    (tmp_path / "host.py").write_text(HOST_PROGRAM)
    ran = subprocess.run([sys.executable, "host.py"], env=environment(), cwd=tmp_path, capture_output=True)
    assert (ran.returncode, ran.stdout) == (0, b""), ran.stderr


def test_flask_cors_answers_preflights_without_a_key_and_marks_refusals_too(create):
    CORS(app := create(**KEYS), origins=[PREFLIGHT["Origin"]])
    client, origin = app.test_client(), {"Origin": PREFLIGHT["Origin"]}
    answers = [
        client.options(URL, headers=PREFLIGHT),
        client.put(URL, data=DOCUMENT, headers=origin | WRITER),
        client.get(URL, headers=origin),
    ]
    assert [answer.status_code for answer in answers] == [204, 201, 401]
    assert {answer.headers["Access-Control-Allow-Origin"] for answer in answers} == {PREFLIGHT["Origin"]}


@pytest.mark.parametrize(
    ("listed", "origin", "is_allowed"),
    [
        ("HTTPS://App.Example:443/", "https://app.example", True),
        ("http://[::1]:5173", "http://[::1]:5173", True),
        ("*", "https://any.example", True),
        ("https://app.example", "https://app.example.org", False),
        ("https://app.example", "https://appxexample", False),
        ("https://app.example", "http://app.example", False),
        ("https://app.example", "https://app.example:8443", False),
    ],
)
def test_an_origin_is_matched_whole(create, listed, origin, is_allowed):
    client = create(cors_origins=listed, **KEYS).test_client()
    answer = client.options(URL, headers=PREFLIGHT | {"Origin": origin})
    assert answer.headers.get("Access-Control-Allow-Origin") == (origin if is_allowed else None)


def test_a_listed_origin_opens_nothing_to_other_machines(create):
    client, origin = create(cors_origins=PREFLIGHT["Origin"]).test_client(), {"Origin": PREFLIGHT["Origin"]}
    assert client.get("/v1/models", headers=origin).status_code == 200
    assert (
        client.get("/v1/models", headers=origin, environ_base={"REMOTE_ADDR": "192.0.2.1"}).status_code == 403
    )


def test_opentelemetry_records_spans_and_faults(create):
    spans, provider, app = InMemorySpanExporter(), TracerProvider(), create()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    FlaskInstrumentor().instrument_app(app, tracer_provider=provider)
    app.get("/fault")(lambda: 1 / 0)
    client = app.test_client()
    client.put(URL, data=DOCUMENT)
    ask_coin(client, "coin")
    assert refusal(client.get("/fault")) == (500, "internal_error")
    _, query, fault = spans.get_finished_spans()
    assert (query.name, query.attributes["http.status_code"]) == ("POST /v1/models/<ref>/posterior", 200)
    assert fault.events[0].attributes["exception.type"] == "ZeroDivisionError"


def test_hooks_run_and_may_read_the_body_before_our_views_do(create):
    app = create()

    @app.before_request
    def look():
        flask.g.seen = [len(flask.request.files), flask.request.get_json(silent=True)]

    @app.after_request
    def tell(response):
        response.headers["Seen"] = json.dumps(flask.g.seen)
        return response

    client = app.test_client()
    answers = [
        client.put(URL, json=coin(0.25)),
        client.put(URL, data={"file": (io.BytesIO(DOCUMENT), "coin.json")}),
        client.put(URL, data=gzip.compress(DOCUMENT), content_type="application/x-www-form-urlencoded"),
    ]
    assert [answer.status_code for answer in answers] == [201, 200, 200]
    assert [json.loads(answer.headers["Seen"]) for answer in answers] == [
        [0, coin(0.25)],
        [1, None],
        [0, None],
    ]


def test_the_body_limit_holds_for_added_routes_and_after_a_hook_that_ignores_it(create):
    app = create(max_body_bytes=1000)
    app.post("/size")(lambda: str(len(flask.request.get_data())))

    @app.before_request
    def look():
        with pytest.raises(Exception, match="limit"):
            flask.request.get_data()

    client, data = app.test_client(), b" " * 1001 + DOCUMENT
    chunked = {
        "headers": {"Transfer-Encoding": "chunked"},
        "environ_overrides": {"wsgi.input_terminated": True},
    }
    assert refusal(client.post("/size", data=data)) == (413, "too_large")
    assert refusal(client.put(URL, data=data, **chunked)) == (413, "too_large")


def test_added_routes_are_guarded_as_ours_are(create):
    app = create(**KEYS)
    app.route("/mine", methods=["GET", "POST", "OPTIONS"], endpoint="mine")(lambda: "private")
    app.get("/public", endpoint="public")(needs(Access.OPEN)(lambda: "public"))
    app.put("/shared", endpoint="shared")(cross_origin()(lambda: "private"))
    client = app.test_client()
    assert [client.get("/mine", headers=key).status_code for key in ({}, READER, WRITER)] == [401, 200, 200]
    assert [client.post("/mine", headers=key).status_code for key in ({}, READER, WRITER)] == [401, 403, 200]
    assert client.get("/public").text == "public"
    own, shared = (client.options(path, headers=PREFLIGHT) for path in ("/mine", "/shared"))
    assert (own.status_code, own.text, shared.text) == (204, "", "")
    assert "Access-Control-Allow-Origin" in shared.headers


def test_an_abort_keeps_its_status_and_an_error_handler_has_its_say(create):
    app = create()
    app.get("/busy")(lambda: flask.abort(429, "Slow down.", retry_after=7))
    app.errorhandler(NotFound)(lambda _problem: ("gone", 410))
    client = app.test_client()
    busy = client.get("/busy")
    assert (*refusal(busy), busy.headers["Retry-After"]) == (429, "too_many_requests", "7")
    assert client.get(URL).status_code == 410


@pytest.mark.filterwarnings("error::wsgiref.validate.WSGIWarning")
def test_it_keeps_to_wsgi(create):
    app = create()
    app.wsgi_app = validator(app.wsgi_app)
    client = app.test_client()
    for method, path, data, status in [
        ("PUT", URL, DOCUMENT, 201),
        ("POST", f"{URL}/posterior", b"{}", 200),
        ("POST", f"{URL}/sample?format=csv", None, 200),
        ("HEAD", URL, None, 200),
        ("OPTIONS", URL, None, 204),
        ("GET", "/", None, 200),
        ("GET", "/nowhere", None, 404),
        ("DELETE", f"{URL}@1", None, 204),
    ]:
        assert client.open(path, method=method, data=data, buffered=True).status_code == status


def test_links_keep_the_prefix_that_the_app_is_mounted_at(create):
    app = create()
    app.wsgi_app = DispatcherMiddleware(flask.Flask("host"), {"/my beliefs": app.wsgi_app})
    client = app.test_client()
    rows = f"/my%20beliefs{URL}/rows"
    put = client.put(f"/my%20beliefs{URL}?target=y", data="x,y\nu,a\nv,b\n")
    assert client.get(put.headers["Location"]).json["version"] == 1
    assert client.get(client.get(f"{rows}?limit=1").json["next"]).json["rows"] == [{"x": "v", "y": "b"}]
    client.post(rows, data="x,y\nu,b\n")
    page = client.get(f"/my%20beliefs{URL}/versions?limit=1").json
    assert [each["version"] for each in client.get(page["next"]).json["versions"]] == [1]
