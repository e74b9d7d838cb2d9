"""Every failure as a Problem, and every Problem as problem+json."""

import orjson
from flask import Response
from werkzeug import exceptions

from beliefd import errors
from beliefd.api.answers import JSON_OPTIONS, link
from beliefd.api.context import request
from beliefd.model.names import quoted

PROBLEM_JSON = "application/problem+json"
RETRY_AFTER_SECONDS = 1


def problem_answer(problem: errors.Problem) -> Response:
    body = orjson.dumps(problem.as_document(), option=JSON_OPTIONS)
    return Response(body, problem.status, content_type=PROBLEM_JSON)


def problem_headers(error: Exception, problem: errors.Problem) -> dict[str, str]:
    """What HTTP asks for beside the status, in whatever shape the body is."""
    match problem:
        case errors.Unavailable():
            return {"Retry-After": str(RETRY_AFTER_SECONDS)}
        case errors.Unauthorized():
            return {"WWW-Authenticate": "Bearer"}
        case errors.MethodNotAllowed():
            return {"Allow": ", ".join(problem.extra["allowed"])}
    headers = error.get_headers() if isinstance(error, exceptions.HTTPException) else []
    return {name: value for name, value in headers if name != "Content-Type"}


def as_problem(error: errors.Problem | exceptions.HTTPException) -> errors.Problem:
    match error:
        case errors.Problem():
            return error
        case exceptions.NotFound() if error.description == exceptions.NotFound.description:
            return errors.NotFound(
                f"There is nothing at {quoted(request.path)}. {link('/docs')} lists the routes."
            )
        case exceptions.MethodNotAllowed():
            allowed = sorted(error.valid_methods or ())
            return errors.MethodNotAllowed(
                f"{quoted(request.path)} takes {', '.join(allowed)}, not {quoted(request.method)}.",
                allowed=allowed,
            )
        case exceptions.InternalServerError(original_exception=MemoryError()):
            return errors.Unavailable("The service is short of memory. Try again shortly.")
        case exceptions.InternalServerError(original_exception=Exception()):
            return errors.InternalError(
                f"This is a fault in beliefd. Its log has the cause, under request {request.id}."
            )
        case exceptions.BadRequest():
            return errors.MalformedBody(error.description or "The request could not be read.")
    # An `abort` in an added hook or route keeps its status, and is named after it.
    problem = errors.Problem(error.description or error.name)
    vars(problem).update(status=error.code, title=error.name, code=error.name.lower().replace(" ", "_"))
    return problem
