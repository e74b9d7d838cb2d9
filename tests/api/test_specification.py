"""openapi.yaml against the code, against its own examples, and in the hands of other tools."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from beliefd.api.specification import as_yaml
from beliefd.resources import EXAMPLES, SPECIFICATION
from tests.support.samples import LONG

SPEC = yaml.safe_load(SPECIFICATION.read_text(encoding="utf-8"))
OPERATIONS = {
    operation["operationId"]: (method, path, operation)
    for path, item in SPEC["paths"].items()
    for method, operation in item.items()
}
TOOLS = Path(sys.executable).parent


def run(*command, **options):
    path = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        command, env={**os.environ, "PATH": path}, capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def conforms(document, schema):
    jsonschema_rs.Draft202012Validator({**schema, "components": SPEC["components"]}).validate(document)
    return True


def send_example(client, name, media_type=None):
    method, path, operation = OPERATIONS[name]
    examples = {"path": {}, "query": {}}
    for parameter in operation.get("parameters", ()):
        if parameter["in"] in examples and "example" in parameter:
            examples[parameter["in"]][parameter["name"]] = parameter["example"]
    body = {}
    if "requestBody" in operation:
        contents = operation["requestBody"]["content"]
        media_type = media_type if media_type in contents else next(iter(contents))
        content = contents[media_type]
        assert conforms(content["example"], content["schema"])
        body = as_body(media_type, content["example"])
        examples["query"] |= content.get("x-query", {})
    return client.open(path.format(**examples["path"]), method=method, query_string=examples["query"], **body)


def as_body(media_type, example):
    return {"data": json.dumps(example) if media_type == "application/json" else example}


def test_the_file_is_not_stale():
    assert SPECIFICATION.read_text(encoding="utf-8") == as_yaml(), "run `make openapi`"


def test_every_route_of_the_api_is_described_under_a_name_of_its_own(client):
    served = [
        method
        for rule in client.application.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/v1/")
    ]
    assert len(served) == sum(path.startswith("/v1/") for _, path, _ in OPERATIONS.values())
    assert all(operation.get("summary") for _, _, operation in OPERATIONS.values())


@pytest.mark.parametrize("media_type", ["application/json", "text/csv"])
@pytest.mark.parametrize("has_examples", [False, True], ids=["empty", "with-examples"])
@pytest.mark.slow
def test_the_examples_work_in_the_pages_order_and_are_answered_as_described(client, media_type, has_examples):
    if has_examples:
        for path in EXAMPLES.glob("*.json"):
            client.put(f"/v1/models/{path.stem}", data=path.read_bytes())
    else:
        for upload in SPEC["x-first-uploads"]:
            body = as_body(upload["type"], upload["body"])
            assert (
                client.put(f"/v1/models/{upload['name']}", query_string=upload["query"], **body).status_code
                == 201
            )
    sections = [tag["name"] for tag in SPEC["tags"]]
    in_order = sorted(OPERATIONS, key=lambda name: sections.index(OPERATIONS[name][2]["tags"][0]))
    assert in_order[0] == "put_model"
    for name in in_order:
        answer = send_example(client, name, media_type)
        assert answer.status_code < 300, (name, answer.text)
        described = OPERATIONS[name][2]["responses"][str(answer.status_code)].get("content", {})
        assert answer.mimetype in described or not (described or answer.data), name
        assert not answer.is_json or conforms(answer.json, described[answer.mimetype]["schema"])
        if answer.mimetype == "text/csv":
            assert not any(row.get("error") for row in csv.DictReader(answer.text.splitlines())), name


def test_a_text_beside_json_is_still_described_as_any_text():
    schema = OPERATIONS["query_posterior"][2]["responses"]["200"]["content"]["text/csv"]["schema"]
    assert schema["type"] == "string" and conforms("a,b\n1,2\n", schema)


CLIENT_PROGRAM = """
import sys
from generated import Client
from generated.api.models import get_model, put_model
from generated.api.queries import query_posterior
from generated.models import PosteriorRequest
from generated.types import File

client = Client(sys.argv[1])
with open(sys.argv[2], "rb") as file:
    saved = put_model.sync("b", client=client, body=File(file))
asked = PosteriorRequest.from_dict({"evidence": {"JohnCalls": True, "MaryCalls": True}})
answer = query_posterior.sync("b", client=client, body=asked)
print(saved.version, get_model.sync("c", client=client).code)
print(answer.to_dict()["posteriors"]["Burglary"]["true"])
"""


@pytest.mark.slow
def test_a_generated_client_works(server, tmp_path):
    command = ["openapi-python-client", "generate", "--path", SPECIFICATION, "--meta", "none"]
    warnings = run(*command, "--output-path", tmp_path / "generated")
    # It knows no CSV, SVG or YAML, and says so. It must understand all the rest.
    assert len(re.findall("WARNING|Unable", warnings)) == len(
        re.findall("Unsupported content.type", warnings)
    )
    printed = run(
        sys.executable, "-c", CLIENT_PROGRAM, server().url, EXAMPLES / "burglary.json", cwd=tmp_path
    )
    version, code, probability = printed.split()
    # Russell and Norvig's answer.
    assert (version, code, float(probability)) == ("1", "not_found", pytest.approx(0.284172, abs=1e-6))


@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_answer_outside_the_schema(server, database_url, tmp_path):
    running = server("--examples", database=database_url, write_keys="key-of-this-test", max_query_seconds=3)
    # Most requests should reach a model of some kind, rather than stop at a name that does not exist.
    names = '["burglary", "dentist", "xyz", "college"]'
    bindings = "\n".join(
        f'"path.{name}" = {{ dictionary = "models", probability = 0.8 }}' for name in ("ref", "name")
    )
    (tmp_path / "schemathesis.toml").write_text(
        f"[dictionaries.models]\nvalues = {names}\n[parameters]\n{bindings}"
    )
    checks = [
        "not_a_server_error",
        *(f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")),
    ]
    command = [
        "schemathesis", "run", SPECIFICATION, "--url", running.url, "--seed", "1", "--no-color",
        "--header", f"Authorization: Bearer {running.key}", "--generation-database", "none",
        "--checks", ",".join(checks),
        "--suppress-health-check", "all", "--max-examples", "200" if LONG else "8",
        "--phases", "examples,coverage,fuzzing" if LONG else "examples,fuzzing",
    ]  # fmt: skip
    # Deletes go last, so that the other operations still have models to work on.
    for deletes in ("--exclude-method", "--include-method"):
        print(run(*command, deletes, "DELETE", cwd=tmp_path)[-400:])
    assert '"status":500' not in running.log
