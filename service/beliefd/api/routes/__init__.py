"""A blueprint for each resource."""

from beliefd.api.routes import (
    aliases,
    columns,
    diff,
    evaluation,
    explorer,
    fitting,
    graph,
    health,
    inference_protocol,
    models,
    queries,
    reference,
    series,
    training,
)

BLUEPRINTS = [
    aliases.blueprint,
    columns.blueprint,
    diff.blueprint,
    evaluation.blueprint,
    explorer.blueprint,
    fitting.blueprint,
    graph.blueprint,
    health.blueprint,
    inference_protocol.blueprint,
    models.blueprint,
    queries.blueprint,
    reference.blueprint,
    series.blueprint,
    training.blueprint,
]
