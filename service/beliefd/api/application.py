"""The Flask app, and its hooks around every view: access, errors, compression, metrics and the log."""

import logging
import time
import traceback
from collections.abc import Callable
from typing import Any

from flask import Flask, Response
from werkzeug.exceptions import HTTPException

from beliefd.api.access import Access, Authorizer, access_for, is_preflight
from beliefd.api.answers import no_content
from beliefd.api.blueprint import Blueprint
from beliefd.api.compression import compress_if_large
from beliefd.api.context import Request, Services, real_request, request
from beliefd.api.fronting import allow_origins, under_prefix
from beliefd.api.problems import as_problem, problem_answer, problem_headers
from beliefd.api.sending import hold_until_sent
from beliefd.errors import Problem
from beliefd.logs import hiding

LONGEST_LOGGED_PATH = 512

log = logging.getLogger(__name__)
access_log = logging.getLogger("beliefd.access")


class Application(Flask):
    request_class = Request

    def __init__(self, services: Services) -> None:
        super().__init__("beliefd", static_folder=None)
        self.url_map.merge_slashes = False
        self.url_map.strict_slashes = False
        self.services = services
        self._authorizer = Authorizer(services.settings)
        # For the client that sends its key in the wrong place.
        self._hide_keys = hiding(services.settings.keys)
        # Being the first, these run before any hook that is added later, and after it.
        self.before_request(self._authorize)
        self.after_request(self._record)
        self.teardown_request(lambda _error: real_request().give_back_shares())
        # Flask wraps any other exception in an HTTPException, once it has told its extensions.
        self.register_error_handler(Problem, self._refuse)
        self.register_error_handler(HTTPException, self._refuse)
        if origins := services.settings.cors_origins:
            allow_origins(self, origins)
        if prefix := services.settings.path_prefix:
            self.wsgi_app = under_prefix(self.wsgi_app, prefix)  # type: ignore[method-assign,assignment]

    def make_default_options_response(self) -> Response:
        return no_content({"Allow": ", ".join(sorted(super().make_default_options_response().allow))})

    def log_exception(self, exc_info: Any) -> None:
        """Under the request's id, which the answer names. Flask's own line has the path."""
        request_id = self._hide_keys(request.id)
        log.error(
            "Request %s failed", request_id, exc_info=exc_info, extra={"fields": {"request_id": request_id}}
        )

    def _authorize(self) -> Response | None:
        current = real_request()
        current.open_share(self.services.budget)
        environ, rule = current.environ, current.url_rule
        view = self.view_functions[rule.endpoint] if rule else None
        if not is_preflight(environ):
            needed = access_for(view, environ["REQUEST_METHOD"]) if rule else Access.READ
            self._authorizer.check(environ, needed)
            return None
        self._authorizer.check_preflight(environ)
        # Flask answers it, or a decorator such as flask-cors's. A view itself must not run without a key.
        # An unknown path's is answered too, so that the page gets to see the 404.
        is_answered = getattr(rule, "provide_automatic_options", False)
        if is_answered or "OPTIONS" in getattr(view, "required_methods", ()):
            return None
        return self.make_default_options_response()

    def _refuse(self, error: Problem | HTTPException) -> Response | HTTPException:
        if isinstance(error, HTTPException) and (error.response or (error.code or 0) < 400):
            return error
        problem = as_problem(error)
        request.problem_code = problem.code
        response = self._renderer()(problem)
        response.headers.extend(problem_headers(error, problem))
        # A traceback that is caught in a cycle would keep the body and the work until the next collection.
        traceback.clear_frames(error.__traceback__)
        return response

    def _renderer(self) -> Callable[[Problem], Response]:
        """A blueprint with a URL prefix also shapes the errors for unknown paths under it."""
        for name, blueprint in self.blueprints.items():
            prefix = request.url_rule is None and blueprint.url_prefix
            is_its = name == request.blueprint or (prefix and f"{request.path}/".startswith(f"{prefix}/"))
            if is_its and isinstance(blueprint, Blueprint):
                return blueprint.render_problem
        return problem_answer

    def _record(self, response: Response) -> Response:
        current = real_request()
        compress_if_large(response)
        seconds, rule = time.perf_counter() - current.started, current.url_rule
        response.headers.add("X-Request-Id", current.id)
        response.headers.add("Server-Timing", f"total;dur={seconds * 1000:.3f}{current.server_timing}")
        response.headers.add("X-Content-Type-Options", "nosniff")
        status = response.status_code
        self.services.metrics.count_request(current.method, rule.rule if rule else "other", status, seconds)
        if self.services.settings.access_log and access_log.isEnabledFor(logging.INFO):
            self._log_access(current, status, seconds)
        if current.share is not None and current.share.counted:
            hold_until_sent(response, current.share)
        return response

    def _log_access(self, current: Request, status: int, seconds: float) -> None:
        """With neither headers nor the query string, where keys and users' data would be."""
        hide = self._hide_keys
        fields = {
            "request_id": hide(current.id),
            "client": current.remote_addr,
            "method": hide(current.method),
            "path": hide(current.path)[:LONGEST_LOGGED_PATH],
            "status": status,
            "ms": int(seconds * 1e6) / 1000,
        }
        if version := current.version:
            fields["model"] = hide(str(version))
        if code := current.problem_code:
            fields["code"] = code
        # `info` would first search the stack for this line's number.
        record = access_log.makeRecord(access_log.name, logging.INFO, "", 0, "request", (), None)
        record.fields = fields
        access_log.handle(record)
