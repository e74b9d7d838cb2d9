"""The working behind a classification: each state's prior, times a likelihood for each finding."""

import math
from collections.abc import Iterator

import numpy as np

from beliefd.engine.conditions import Conditions
from beliefd.engine.solver import Solver
from beliefd.model.network import Network
from beliefd.model.probabilities import Floats
from beliefd.queries.answers import Answer, exp_or_none, finite_or_none
from beliefd.queries.conditions import ParsedConditions, class_position

GIVEN = "(given)"


def show_scores(solver: Solver, parsed: ParsedConditions, target: int) -> Answer:
    compiled, conditions = solver.compiled, parsed.conditions
    states = compiled.variables[target].states
    before_findings = Conditions(
        {each: conditions.observed[each] for each in conditions.intervened},
        intervened=conditions.intervened,
        policies=conditions.policies,
    )
    log_priors = solver.log_joint(before_findings, [target])
    log_scores = solver.log_joint(conditions, [target]) + parsed.log_scale
    network = compiled.network if compiled.target == target and not conditions.intervened else None
    if network and all(len(node.parents) < 2 for node in network.nodes):
        likelihoods = dict(_from_own_tables(solver, network, parsed, target))
    else:
        likelihoods = dict(_by_chain_rule(solver, parsed, target, before_findings, log_priors))
    if conditions.required:
        with np.errstate(invalid="ignore"):
            likelihoods[GIVEN] = log_scores - log_priors - sum(likelihoods.values())
    return {
        state: {
            "prior": math.exp(log_priors[place]),
            "likelihoods": {each: exp_or_none(logs[place]) for each, logs in likelihoods.items()},
            "log_likelihoods": {
                each: finite_or_none(float(logs[place])) for each, logs in likelihoods.items()
            },
            "score": exp_or_none(log_scores[place]),
            "log_score": finite_or_none(float(log_scores[place])),
        }
        for place, state in enumerate(states)
    }


def _by_chain_rule(
    solver: Solver, parsed: ParsedConditions, target: int, so_far: Conditions, before: Floats
) -> Iterator[tuple[str, Floats]]:
    """Each finding given the state and the findings before it. NaN once those rule the state out."""
    conditions = parsed.unmeasured or parsed.conditions
    compiled = solver.compiled
    found = (conditions.observed.keys() - conditions.intervened) | conditions.log_weights.keys()
    order = sorted(found)
    if compiled.network and compiled.target == target:
        # With parents first, each likelihood is an entry of the attribute's own table.
        order = [variable for variable in compiled.network.topological_order() if variable in found]
    findings = {compiled.variables[variable].name: conditions.only([variable], ()) for variable in order}
    for name, (_, logs) in parsed.measured.items():
        findings[name] = Conditions(log_weights={class_position(compiled): logs})
    for name, finding in findings.items():
        so_far.observed |= finding.observed
        for weighted in finding.log_weights.items():
            so_far.weigh(*weighted)
        after = solver.log_joint(so_far, [target])
        with np.errstate(invalid="ignore"):
            ratio = after - before
        yield name, ratio
        before = after


def _from_own_tables(
    solver: Solver, network: Network, parsed: ParsedConditions, target: int
) -> Iterator[tuple[str, Floats]]:
    """Given the class, findings are independent, so each likelihood stands alone."""
    conditions = parsed.unmeasured or parsed.conditions
    for variable in sorted({*conditions.observed, *conditions.log_weights}):
        name, states = solver.compiled.labels[variable]
        logs = conditions.log_weights.get(variable, np.zeros(len(states)))
        if variable in conditions.observed:
            logs = np.where(np.arange(len(states)) == conditions.observed[variable], logs, -np.inf)
        if variable != target:
            with np.errstate(divide="ignore"):
                table = np.log(network.table_of(network.nodes[variable], solver.limits))
            logs = np.logaddexp.reduce(table + logs, axis=1)
        yield name, logs
    for name, (_, logs) in parsed.measured.items():
        yield name, logs
