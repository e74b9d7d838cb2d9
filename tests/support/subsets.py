"""Posteriors in a two-layer noisy-OR network, by a sum over subsets. It shares no code with the service.

This is Heckerman's Quickscore. Its terms alternate in sign and nearly cancel, so it works in decimals.
"""

from decimal import Decimal, localcontext
from math import prod

DIGITS = 120


def by_subsets(network, evidence):
    """The log of the evidence's probability, and each cause's posterior."""
    with localcontext(prec=DIGITS):
        priors = {cause: Decimal(prior) for cause, prior in network.priors.items()}
        # A cause's weight when present: its prior, times the chance that it sets off none of the subset.
        present, no_leak = priors.copy(), Decimal(1)
        for gate in (network.gates[name] for name, is_on in evidence.items() if not is_on):
            no_leak *= 1 - Decimal(gate.leak)
            for cause, strength in gate.strengths.items():
                present[cause] *= 1 - Decimal(strength)
        positives = [network.gates[name] for name, is_on in evidence.items() if is_on]
        # Those with many causes change least often.
        positives.sort(key=lambda gate: -len(gate.strengths))
        misses = [{cause: 1 - Decimal(p) for cause, p in gate.strengths.items()} for gate in positives]
        last_gate = {cause: place for place, own in enumerate(misses) for cause in own}
        joints = dict.fromkeys(priors, Decimal(0))

        def total(place, factor):
            """Over the subsets of the gates from `place` on. It takes in the causes that no such gate has."""
            done = settled_before[place]
            factor *= prod(1 - priors[cause] + present[cause] for cause in done)
            result = factor
            if place < len(positives):
                result, before = total(place + 1, factor), {cause: present[cause] for cause in misses[place]}
                present.update({cause: before[cause] * miss for cause, miss in misses[place].items()})
                result += total(place + 1, factor * (Decimal(positives[place].leak) - 1))
                present.update(before)
            for cause in done:
                joints[cause] += result * present[cause] / (1 - priors[cause] + present[cause])
            return result

        settled_before = [
            [cause for cause in priors if last_gate.get(cause, -1) == place - 1]
            for place in range(len(positives) + 1)
        ]
        whole = total(0, no_leak)
        return float(whole.ln()), {cause: float(joint / whole) for cause, joint in joints.items()}
