"""beliefd: exact reasoning under uncertainty, over HTTP.

PYTEST_DONT_REWRITE, or pytest warns when a program has imported us before it loads our plugin.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flask import Flask


def create_app(**settings: Any) -> "Flask":
    """A Flask app that is ready to serve: its database migrated, its kernels warm, its folders loaded.

    Each keyword is a BELIEFD_* variable's name in lower case, such as `database` or `max_body_bytes`, and
    wins over that variable. A bad setting, database or model file raises a ValueError that names it.
    """
    # Here, so that `import beliefd` and `beliefd --help` do not wait for Numba and polars.
    from beliefd import app

    return app.create_app(**settings)
