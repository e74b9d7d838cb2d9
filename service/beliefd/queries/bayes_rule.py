"""Bayes' rule on a few numbers, with no model. In exact fractions, so that tiny inputs do not underflow."""

from fractions import Fraction

from beliefd.errors import ImpossibleEvidence, InvalidRequest
from beliefd.model.names import listed
from beliefd.model.probabilities import SUM_TOLERANCE, WORTH_A_WARNING
from beliefd.queries.answers import Answer, Fields

# Decimals such as 0.1 are not exact in binary, so a marginal on its bound may seem just past it.
SLACK = 1 + Fraction(1, 10**9)
# For the same reason, priors that sum to 1 as written may miss it by this much.
BINARY_ROUNDING = Fraction(1, 10**15)

# Of one hypothesis, or of several in order or by name.
Chances = float | list[float] | dict[str, float]


def bayes_rule(request: Fields) -> Answer:
    shape = request["prior"]
    priors, likelihoods = _paired(shape, request["likelihood"])
    has_rest = "marginal" in request or "likelihood_otherwise" in request
    if isinstance(shape, float) and not has_rest:
        raise InvalidRequest("Give either marginal, P(E), or likelihood_otherwise, P(E | not H).")
    priors, warnings = _rescaled(priors, has_rest)
    products = {name: prior * likelihoods[name] for name, prior in priors.items()}
    named, rest = sum(products.values(), Fraction()), 1 - sum(priors.values(), Fraction())
    if len(priors) > 1 and rest < BINARY_ROUNDING:
        rest = Fraction()
    marginal = _marginal(request, named, rest)

    posteriors = {name: min(float(product / marginal), 1.0) for name, product in products.items()}
    answer: Answer = {"posterior": _shaped_like(shape, posteriors), "marginal": float(marginal)}
    if request.get("steps"):
        rows = [_step(name, priors[name], likelihoods[name], marginal) for name in priors]
        if isinstance(shape, float) or rest:
            implied = min(max((marginal - named) / rest, Fraction()), Fraction(1)) if rest else None
            otherwise = request.get("likelihood_otherwise")
            name = "not H" if isinstance(shape, float) else "otherwise"
            rows.append(_step(name, rest, implied if otherwise is None else Fraction(otherwise), marginal))
        answer["steps"] = {"hypotheses": rows, "total": float(marginal)}
    return answer | ({"warnings": warnings} if warnings else {})


def _by_name(chances: Chances) -> dict[str, Fraction]:
    if isinstance(chances, dict):
        return {name: Fraction(chance) for name, chance in chances.items()}
    if isinstance(chances, list):
        return {f"H{number}": Fraction(chance) for number, chance in enumerate(chances, 1)}
    return {"H": Fraction(chances)}


def _shaped_like(shape: Chances, chances: dict[str, float]) -> Chances:
    if isinstance(shape, dict):
        return chances
    return list(chances.values()) if isinstance(shape, list) else chances["H"]


def _paired(prior: Chances, likelihood: Chances) -> tuple[dict[str, Fraction], dict[str, Fraction]]:
    if type(prior) is not type(likelihood):
        raise InvalidRequest(
            "prior and likelihood must be alike: two numbers, two lists, or two objects by hypothesis."
        )
    priors, likelihoods = _by_name(prior), _by_name(likelihood)
    if priors.keys() == likelihoods.keys():
        return priors, likelihoods
    if isinstance(prior, list):
        raise InvalidRequest(
            f"prior has {len(priors):,} numbers and likelihood has {len(likelihoods):,}. "
            "Each needs one for every hypothesis."
        )
    gaps = [
        f"{field} lacks {listed(missing)}"
        for field, own, other in (("likelihood", likelihoods, priors), ("prior", priors, likelihoods))
        if (missing := [name for name in other if name not in own])
    ]
    raise InvalidRequest(f"prior and likelihood must name the same hypotheses, but {' and '.join(gaps)}.")


def _rescaled(priors: dict[str, Fraction], has_rest: bool) -> tuple[dict[str, Fraction], list[str]]:
    """By the rule for a table's row. With `has_rest`, what they leave belongs to all other hypotheses."""
    total = sum(priors.values(), Fraction())
    if has_rest and total <= 1:
        return priors, []
    stated = f"The priors sum to {float(total):.9g}"
    if abs(total - 1) > SUM_TOLERANCE:
        way_out = " Add the missing hypotheses, or give likelihood_otherwise for them." if total < 1 else ""
        raise InvalidRequest(f"{stated}, and must sum to 1.{way_out}")
    if abs(total - 1) < BINARY_ROUNDING:
        return priors, []
    warnings = [f"{stated}, so they were rescaled."] if abs(total - 1) > WORTH_A_WARNING else []
    return {name: prior / total for name, prior in priors.items()}, warnings


def _marginal(request: Fields, named: Fraction, rest: Fraction) -> Fraction:
    """P(E), of which the `named` hypotheses have their part. The others have the prior `rest`."""
    lowest, highest = named, named + rest
    if "likelihood_otherwise" in request:
        lowest = highest = named + rest * Fraction(request["likelihood_otherwise"])
    marginal = Fraction(request.get("marginal", lowest))
    if not lowest / SLACK <= marginal <= highest * SLACK:
        allowed = f"{float(lowest):.9g}" + (f" to {float(highest):.9g}" if highest > lowest else "")
        raise InvalidRequest(
            f"No distribution has these numbers: with the others as given, marginal must be {allowed}, "
            f"not {float(marginal):.9g}."
        )
    if not marginal:
        raise ImpossibleEvidence("The evidence has probability 0, so nothing follows from it.", conflict=[])
    return marginal


def _step(name: str, prior: Fraction, likelihood: Fraction | None, marginal: Fraction) -> Answer:
    product = prior * (likelihood or 0)
    return {
        "hypothesis": name,
        "prior": float(prior),
        "likelihood": None if likelihood is None else float(likelihood),
        "product": float(product),
        "posterior": min(float(product / marginal), 1.0),
    }
