"""Gives a parsed proposition its meaning for one model's variables."""

import math
import operator
from decimal import Decimal

import numpy as np

from beliefd.errors import InvalidRequest, Problem, UnknownVariable
from beliefd.limits import Limits
from beliefd.model.domains import Labels
from beliefd.model.names import listed, quoted
from beliefd.model.proposition import (
    FALSE,
    TRUE,
    AllOf,
    AnyOf,
    Equivalent,
    Mask,
    OneOf,
    Proposition,
    joined,
    negation,
)
from beliefd.model.proposition_syntax import Name, Syntax, Test, parse
from beliefd.model.scale import Scale, written
from beliefd.model.variable import Variable, VariableIndex

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def read_proposition(text: str, index: VariableIndex, limits: Limits) -> Proposition:
    return _bind(parse(text, limits), index, negated=False)


def _bind(syntax: Syntax, index: VariableIndex, negated: bool) -> Proposition:
    """Negations are pushed down to the tests on the way, so each term is visited once."""
    if isinstance(syntax, Test):
        test = _bind_test(syntax, index)
        return negation(test) if negated else test
    if syntax.connective == "not":
        return _bind(syntax.terms[0], index, not negated)
    terms = []
    for place, term in enumerate(syntax.terms, start=1):
        if syntax.connective == "<->":
            flipped = negated and place == 1
        else:
            # `a -> b -> c` groups to the right, which is `not a or not b or c`.
            flipped = negated != (syntax.connective == "->" and place < len(syntax.terms))
        terms.append(_bind(term, index, flipped))
    if syntax.connective == "<->":
        return Equivalent(tuple(terms))
    return joined(AllOf if (syntax.connective == "and") != negated else AnyOf, terms)


def _bind_test(test: Test, index: VariableIndex) -> Proposition:
    if not test.operator and (constant := test.subject.constant) is not None:
        return TRUE if constant else FALSE
    try:
        position = index.position(test.subject.text)
        return OneOf(position, _allowed(test, index.variables[position]))
    except Problem as problem:
        column, detail = test.subject.column, problem.detail
        is_bare = isinstance(problem, UnknownVariable) and not test.operator
        if is_bare and (
            owners := [each.name for each in index.variables if test.subject.text in each.states]
        ):
            detail += f" That is a state of {listed(owners)}, so write its variable and '=' before it."
        raise type(problem)(f"At column {column}: {detail}", **problem.extra, column=column) from None


def _allowed(test: Test, variable: Variable) -> Mask:
    if test.operator in ORDERINGS:
        return _ordered(test, variable)
    allowed = np.zeros(len(variable.states), dtype=np.bool_)
    if test.operator:
        allowed[[_state(variable, operand) for operand in test.operands]] = True
    elif (true_state := variable.truth_state(True)) is not None:
        allowed[true_state] = True
    else:
        raise InvalidRequest(
            f"{quoted(variable.name)} has no state that means true, so it cannot stand alone. "
            f"Compare it with one of {listed(variable.states)}."
        )
    return ~allowed if test.operator == "!=" else allowed


def _ordered(test: Test, variable: Variable) -> Mask:
    if variable.is_measured and variable.scale is not None:
        return _past_threshold(test, variable, variable.scale)
    compare, numbers, bound = ORDERINGS[test.operator], _state_numbers(variable, test.operator), _bound(test)
    allowed = compare(numbers, bound)
    if 2**53 <= abs(bound) < np.inf:
        # Long ids can differ and yet be one float.
        for state in np.flatnonzero(numbers == bound).tolist():
            allowed[state] = compare(Decimal(variable.states[state]), Decimal(test.operands[0].text))
    return allowed


def _past_threshold(test: Test, variable: Variable, scale: Scale) -> Mask:
    threshold = _bound(test)
    # `>=` and `<` cut just below the threshold, and the others just above it.
    cuts_below = test.operator in (">=", "<")
    is_above = []
    for state, each in zip(variable.states, scale.ranges, strict=True):
        # Otherwise a bound has no probability, and so may fall on either side.
        ends_count = each.is_point or scale.is_whole
        cuts_off_low = ends_count and each.holds_low and not cuts_below
        cuts_off_high = ends_count and each.holds_high and cuts_below
        if threshold < each.low or (threshold == each.low and not cuts_off_low):
            is_above.append(True)
        elif threshold > each.high or (threshold == each.high and not cuts_off_high):
            is_above.append(False)
        else:
            ways = [
                f"{signs[test.operator[0] == '>']} {written(bound)}"
                for bound, signs in [
                    (each.low, ("<", ">=") if each.holds_low else ("<=", ">")),
                    (each.high, ("<=", ">") if each.holds_high else ("<", ">=")),
                ]
                if math.isfinite(bound)
            ]
            raise InvalidRequest(
                f"'{test.operator} {written(threshold)}' would split the state {quoted(state)} of "
                f"{quoted(variable.name)}, which is {each}."
                + (f" Compare with a bound: {' or '.join(map(quoted, ways))}." if ways else ""),
                variable=variable.name,
                bounds=[bound if math.isfinite(bound) else None for bound in (each.low, each.high)],
            )
    return np.array(is_above) == (test.operator[0] == ">")


def _state(variable: Variable, operand: Name) -> int:
    """In quotes, a state's name is never taken for a number."""
    is_name = operand.text in variable.state_index.exact and (
        operand.is_quoted or not variable.declares_numbers
    )
    if (
        not is_name
        and variable.is_measured
        and (number := _number(operand.text)) is not None
        and math.isfinite(number)
    ):
        return Labels(variable).state_at(number, operand.text)
    constant = operand.constant
    if constant is not None and variable.find_state(operand.text) is None:
        return variable.state(constant)
    return variable.state(operand.text)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    # Python reads 4_5 as 45, where a discretised model means 4 to 5.
    return None if "_" in text or np.isnan(number) else number


def _state_numbers(variable: Variable, ordering: str) -> np.ndarray:
    numbers = [_number(state) for state in variable.states]
    if None in numbers:
        raise InvalidRequest(
            f"'{ordering}' needs states that are numbers or ranges, but those of {quoted(variable.name)} "
            f"are {listed(variable.states)}. List the states with 'in {{…}}', or declare its intervals or "
            "values."
        )
    return np.array(numbers)


def _bound(test: Test) -> float:
    bound = _number(test.operands[0].text)
    if bound is None:
        raise InvalidRequest(f"'{test.operator}' needs a number, not {quoted(test.operands[0].text)}.")
    return bound
