"""A generated noisy-OR network of the size of QMR-DT, and cases drawn from it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

# The five frequencies that QMR-DT gives a finding under a disease.
STRENGTHS = (0.025, 0.2, 0.5, 0.8, 0.985)
PRIORS, LEAKS = (1e-4, 0.02), (1e-4, 0.01)


class Gate(NamedTuple):
    leak: float
    strengths: dict[str, float]  # by cause, in no particular order


@dataclass(frozen=True)
class DiagnosisNetwork:
    priors: dict[str, float]  # by cause
    gates: dict[str, Gate]  # by finding

    def document(self):
        causes = [{"name": name, "table": [prior, 1 - prior]} for name, prior in self.priors.items()]
        findings = [
            {"name": name, "noisy_or": {"leak": gate.leak, "causes": gate.strengths}}
            for name, gate in self.gates.items()
        ]
        return {"kind": "network", "variables": causes + findings}

    def case(self, rng, positives, negatives=30, present=3):
        """Evidence from a patient with some causes present, as True or False for each finding seen.

        Findings are picked by their chance of being so, which favours positive ones with many causes.
        """
        causes = rng.sample(list(self.priors), present)
        chances_off = {
            name: (1 - gate.leak) * math.prod(1 - gate.strengths.get(cause, 0) for cause in causes)
            for name, gate in self.gates.items()
        }
        on = _weighted_sample(rng, {name: 1 - off for name, off in chances_off.items()}, positives)
        off = _weighted_sample(
            rng, {name: off for name, off in chances_off.items() if name not in on}, negatives
        )
        return dict.fromkeys(on, True) | dict.fromkeys(off, False)

    def request(self, rng, positives, negatives=30):
        """A body for `posterior` that asks for every cause."""
        return {"evidence": self.case(rng, positives, negatives), "targets": list(self.priors)}


def diagnosis_network(rng, causes=570, findings=4075, links=41_000, most_causes=150):
    """`rng` is a `random.Random`. Most findings have a few causes, and a few have very many."""
    priors = {f"d{number}": _log_uniform(rng, *PRIORS) for number in range(causes)}
    counts, breadths = [1] * findings, [rng.lognormvariate(0, 1.2) for _ in range(findings)]
    while missing := min(links, findings * min(most_causes, causes)) - sum(counts):
        for finding in rng.choices(range(findings), breadths, k=missing):
            counts[finding] = min(counts[finding] + 1, most_causes, causes)
    names = list(priors)
    gates = {
        f"f{number}": Gate(
            _log_uniform(rng, *LEAKS), {name: rng.choice(STRENGTHS) for name in rng.sample(names, count)}
        )
        for number, count in enumerate(counts)
    }
    return DiagnosisNetwork(priors, gates)


def _log_uniform(rng, low, high):
    return low * (high / low) ** rng.random()


def _weighted_sample(rng, weights, count):
    """Without replacement: the first to arrive, when each comes at the rate of its weight."""
    return sorted(weights, key=lambda name: rng.expovariate(weights[name]))[:count]
