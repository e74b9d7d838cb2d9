"""Wires the service together."""

from typing import Any

from beliefd.api.application import Application
from beliefd.api.context import Services
from beliefd.api.routes import BLUEPRINTS
from beliefd.loading import load_folders_apart
from beliefd.settings import Settings, load_settings
from beliefd.startup import failures_explained, migrate_database
from beliefd.warming import warm_kernels


def create_app(**given: Any) -> Application:
    settings = load_settings(**given)
    with failures_explained(settings):
        migrate_database(settings)
        warm_kernels()
        app = build_app(settings)
        load_folders_apart(settings)
    return app


def build_app(settings: Settings) -> Application:
    """Over a database that is already migrated. It makes no connection yet, so it may be forked."""
    app = Application(Services(settings))
    for blueprint in BLUEPRINTS:
        app.register_blueprint(blueprint)
    return app
