"""A test client that stores one model and asks about it."""

import json
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


class Service:
    """The API in few words. `ask` insists on an answer, and `refusal` on a problem."""

    def __init__(self, client):
        self.client = client

    def store(self, document, name="m"):
        data = document if isinstance(document, str | bytes) else json.dumps(document)
        response = self.client.put(f"/v1/models/{name}", data=data)
        assert response.status_code in (200, 201), response.text
        return self

    def example(self, name):
        (path,) = EXAMPLES.glob(f"{name}.*")
        return self.store(path.read_bytes())

    def send(self, query, body=None, **fields):
        return self.client.post(f"/v1/models/m/{query}", data=json.dumps(fields) if body is None else body)

    def ask(self, query, **fields):
        response = self.send(query, **fields)
        assert response.status_code == 200, response.text
        return response.json

    def refusal(self, query, code, body=None, **fields):
        response = self.send(query, body, **fields)
        assert response.mimetype == "application/problem+json", response.text
        assert response.json["code"] == code, response.text
        return response.json
