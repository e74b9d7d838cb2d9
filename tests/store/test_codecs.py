from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

from beliefd.limits import Limits
from beliefd.model.distributions import CPT, Deterministic, Formula, NoisyMax, NoisyOr
from beliefd.model.joint import checked_joint
from beliefd.model.network import Network, Node
from beliefd.model.network_checks import checked_network
from beliefd.model.variable import Variable
from beliefd.store import codecs

LEVEL = Variable(
    "Level\0 🎲", ("none", "NA", ">=7.5"), "A title", "Two\nlines", (1.5, -2.0), case_matters=True
)
EFFECTS = (np.array([[0.25, 0.5, 0.25], [1.0, 0, 0]]), np.array([[0.125, 0.125, 0.75], [1.0, 0, 0]]))
NODES = (
    Node(Variable("Copy"), (LEVEL.name,), Deterministic(np.array([1, 0, 1]))),
    Node(Variable("A"), (), CPT(np.array([[5e-324, 1.0]]))),
    Node(Variable("B"), ("A",), CPT(np.array([[0.1, 0.9], [1 / 3, 2 / 3]]))),
    Node(LEVEL, ("B", "A"), NoisyMax(np.array([0.5, 0.25, 0.25]), EFFECTS, absent=0)),
    Node(Variable("Gate"), ("A", "B"), NoisyOr(0.01, (0.8, 0.3))),
    Node(Variable("Either"), (), Formula("A or not B")),
    Node(Variable("Alone", ("only",)), (), CPT(np.array([[1.0]]))),
)
NETWORK = checked_network(NODES, Limits(), title="All kinds", description="")[0]
MANY = [Variable(f"v{number}") for number in range(41)]
MODELS = {
    "every distribution": NETWORK,
    "structure only": Network((Node(Variable("A")), Node(LEVEL, ("A",)))),
    "dense joint": checked_joint([LEVEL], np.array([0.5, 0, 0.5]), Limits(), title="t", description="d")[0],
    "sparse joint": checked_joint(
        MANY, np.array([0.2, 0.3, 0.5]), Limits(), assignments=np.eye(3, 41, dtype=int)
    )[0],
}


def plain(value):
    if is_dataclass(value):
        return type(value), [plain(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    return tuple(map(plain, value)) if isinstance(value, tuple) else value


def digest(model):
    return codecs.encode(model)[1]


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_model_comes_back_exactly_with_the_same_digest(model):
    decoded = codecs.decode(model.kind, codecs.encode(model)[0])
    assert plain(decoded) == plain(model)
    assert digest(decoded) == digest(model)


def test_every_change_of_meaning_changes_the_digest():
    def with_node(position, **changes):
        nodes = list(NETWORK.nodes)
        nodes[position] = replace(nodes[position], **changes)
        return replace(NETWORK, nodes=tuple(nodes))

    changed = [
        NETWORK,
        replace(NETWORK, title=None),
        replace(NETWORK, description=None),
        replace(NETWORK, nodes=NETWORK.nodes[::-1]),
        with_node(0, distribution=Deterministic(np.array([1, 1, 1]))),
        with_node(1, distribution=CPT(np.array([[0.0, 1.0]]))),
        with_node(1, variable=Variable("A", ("false", "true"))),
        with_node(3, variable=replace(LEVEL, position=(1.5, 2.0))),
        with_node(3, variable=replace(LEVEL, description="other")),
        with_node(3, distribution=replace(NETWORK.nodes[3].distribution, absent=2)),
        with_node(4, parents=("B", "A")),
        with_node(5, distribution=Formula("A or B")),
    ]
    assert len(set(map(digest, changed))) == len(changed)
