"""Propositions and noisy gates as chains of small tables, so that n inputs cost n tables, not 2^n cells.

Each link of a chain joins one more input to the result so far. Any order of links gives the same result, so
`rechaining.py` may choose another for a query.
"""

from collections.abc import Sequence

import numpy as np

from beliefd.engine.graph import GraphBuilder
from beliefd.model.distributions import NoisyMax
from beliefd.model.probabilities import Floats
from beliefd.model.proposition import CONNECTIVES, AllOf, AnyOf, Mask, OneOf, Proposition

# A helper's first state is true.
HELPER_IS_TRUE = np.array([True, False])
_TRUTH_ROWS = np.array([[0.0, 1.0], [1.0, 0.0]])
# A test of more states than this gets a helper of its own before it meets another test.
MAX_STATES_PAIRED = 16
# With fewer terms, their order matters too little to pay for the two more helpers that let it change.
MIN_TERMS_LINKED = 4


def truth_table(truths: Mask) -> Floats:
    return _TRUTH_ROWS[truths.astype(np.intp)]


def add_proposition(builder: GraphBuilder, proposition: Proposition) -> OneOf:
    """Adds helper variables, and returns a test of one variable that passes just when it holds."""
    if isinstance(proposition, OneOf):
        return proposition
    tests = [_pairable(builder, add_proposition(builder, term)) for term in proposition.terms]
    if not 0 < len(tests) < MIN_TERMS_LINKED:
        return _add_chain(builder, type(proposition), tests)
    connective, (so_far, *rest) = CONNECTIVES[type(proposition)], tests
    for test in rest:
        if test.variable == so_far.variable:
            so_far = OneOf(test.variable, connective(so_far.allowed, test.allowed))
        else:
            truths = connective.outer(so_far.allowed, test.allowed)
            so_far = _helper(builder, (so_far.variable, test.variable), truths)
    return so_far


def _add_chain(builder: GraphBuilder, kind: type, tests: Sequence[OneOf]) -> OneOf:
    """It starts from the truth that the connective has with no terms."""
    starts_true = kind is not AnyOf
    chain = [_helper(builder, (), np.array(starts_true)).variable]
    for test in tests:
        truths = CONNECTIVES[kind].outer(HELPER_IS_TRUE, test.allowed)
        chain.append(_helper(builder, (chain[-1], test.variable), truths).variable)
    builder.links += chain[1:]
    if kind in (AllOf, AnyOf):
        builder.absent |= dict.fromkeys(chain, 0 if starts_true else 1)
    return OneOf(chain[-1], HELPER_IS_TRUE)


def set_formula(builder: GraphBuilder, variable: int, proposition: Proposition, on: int) -> None:
    """The variable is in the state `on` just when the proposition holds."""
    test = add_proposition(builder, proposition)
    is_first_state = test.allowed != on
    builder.set(variable, (test.variable,), truth_table(is_first_state))
    if test.allowed is HELPER_IS_TRUE and test.variable in builder.absent:
        builder.absent[variable] = 0 if is_first_state[builder.absent[test.variable]] else 1


def as_helper(builder: GraphBuilder, test: OneOf) -> OneOf:
    return test if test.allowed is HELPER_IS_TRUE else _helper(builder, (test.variable,), test.allowed)


def _helper(builder: GraphBuilder, parents: Sequence[int], truths: Mask) -> OneOf:
    return OneOf(builder.add(parents, truth_table(truths)), HELPER_IS_TRUE)


def _pairable(builder: GraphBuilder, test: OneOf) -> OneOf:
    return test if len(test.allowed) <= MAX_STATES_PAIRED else as_helper(builder, test)


def set_noisy_max(builder: GraphBuilder, variable: int, parents: Sequence[int], gate: NoisyMax) -> list[int]:
    """Each link holds the strongest draw so far. Returns the links: the leak's, then each parent's."""
    strongest, states = gate.winners(), np.arange(len(gate.leak))
    links: list[int] = []
    link_parents: tuple[int, ...] = ()
    rows = gate.leak
    for parent, effect in zip(parents, gate.effects, strict=True):
        links.append(builder.add(link_parents, rows))
        link_parents = (links[-1], parent)
        # By (so far, parent's state, next): the draws that win keep their odds; the rest leave it as it is.
        wins = strongest != states[:, None]
        rows = wins[:, None, :] * effect
        rows[states, :, states] = np.minimum(~wins @ effect.T, 1.0)
    builder.set(variable, link_parents, rows)
    links.append(variable)
    builder.links += links[1:]
    builder.absent |= dict.fromkeys(links, gate.absent)
    return links
