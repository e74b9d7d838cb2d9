"""Every way a request can be refused, each with the stable code that clients see."""

from collections.abc import Callable
from typing import Any, ClassVar


class Problem(Exception):
    """A refusal. `detail` names the cause, the place and the way out; `extra` is for programs."""

    code: ClassVar[str]
    status: ClassVar[int] = 422
    title: ClassVar[str]

    def __init__(self, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.extra = extra

    def noting(self, warnings: list[str]) -> "Problem":
        """With what was assumed in reading the file, which may be the true cause."""
        if not warnings:
            return self
        return type(self)(" ".join([self.detail, *warnings]), **self.extra)

    def as_document(self) -> dict[str, Any]:
        """The RFC 9457 form, which is also what stands in a batch for a bad case."""
        return {
            "title": self.title,
            "status": self.status,
            "code": self.code,
            "detail": self.detail,
            **self.extra,
        }


class MalformedBody(Problem):
    code, status, title = "malformed_body", 400, "Malformed body"


class Unauthorized(Problem):
    code, status, title = "unauthorized", 401, "Unauthorized"


class Forbidden(Problem):
    code, status, title = "forbidden", 403, "Forbidden"


class NotFound(Problem):
    code, status, title = "not_found", 404, "Not found"


class MethodNotAllowed(Problem):
    code, status, title = "method_not_allowed", 405, "Method not allowed"


class Conflict(Problem):
    code, status, title = "conflict", 409, "Conflict"


class PreconditionFailed(Problem):
    code, status, title = "precondition_failed", 412, "Precondition failed"


class TooLarge(Problem):
    code, status, title = "too_large", 413, "Too large"


class InvalidRequest(Problem):
    code, title = "invalid_request", "Invalid request"


class InvalidModel(Problem):
    code, title = "invalid_model", "Invalid model"


class UnsupportedModel(Problem):
    code, title = "unsupported_model", "Unsupported model"


class AmbiguousInput(Problem):
    code, title = "ambiguous_input", "Ambiguous input"


class UnknownVariable(Problem):
    code, title = "unknown_variable", "Unknown variable"


class UnknownState(Problem):
    code, title = "unknown_state", "Unknown state"


class ImpossibleEvidence(Problem):
    code, title = "impossible_evidence", "Impossible evidence"


class TooComplex(Problem):
    code, title = "too_complex", "Too complex"


class NotInstalled(Problem):
    code, status, title = "not_installed", 501, "Not installed"


class OutOfTime(TooComplex):
    """Ends a whole request, where any other problem is one case's alone."""


class Abandoned(OutOfTime):
    """Only the log and the metrics see it. The status is nginx's for the same event."""

    code, status, title = "client_gone", 499, "Client gone"


class InternalError(Problem):
    code, status, title = "internal_error", 500, "Internal error"


class Unavailable(Problem):
    code, status, title = "unavailable", 503, "Unavailable"


class NotCompiled(Exception):
    """The work needs a kernel that the cache lacks as yet. It is to begin again once the cache has it.

    `wait` blocks for at most that many seconds, and says whether it does.
    """

    def __init__(self, wait: Callable[[float], bool]) -> None:
        self.wait = wait
