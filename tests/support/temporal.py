"""Seeded random temporal networks, and their unrolling for the oracle. It shares no code with the service."""

import math

import numpy as np

from tests.support.enumeration import Oracle, Situation
from tests.support.random_models import random_distribution, random_variables

PARENT_TIMES = {
    "static": ["static"],
    "first": ["static", "first"],
    None: ["static", "first", None],
    "last": ["static", None],
}


class RandomTemporal:
    """With static, first and last variables, zeros, odd names, and arcs that differ after slice 0."""

    def __init__(self, rng, *, gates=True, zeros=None):
        self.states = random_variables(rng, rng.randint(1, 5), (1, 2, 2, 2, 2, 3))
        times = [None, *(rng.choice(["static", "first", "last", None, None]) for _ in list(self.states)[1:])]
        self.times = dict(zip(self.states, sorted(times, key=list(PARENT_TIMES).index), strict=True))
        self.repeating = [name for name, time in self.times.items() if time is None]
        self._rng, self._gates, self._meanings = rng, gates, {}
        self._zeros = rng.choice((0, 0.15, 0.4)) if zeros is None else zeros
        variables = [self._variable(name) for name in self.states]
        rng.shuffle(variables)
        self.document = {"kind": "network", "slices": 2, "variables": variables}

    def _variable(self, name):
        rng, time, names = self._rng, self.times[name], list(self.states)
        allowed = [each for each in names[: names.index(name)] if self.times[each] in PARENT_TIMES[time]]
        parents = rng.sample(allowed, min(len(allowed), rng.randint(1, 2)))
        variable = {"name": name, "states": self.states[name], "parents": parents}
        variable |= self._distribution((name, False), parents, [])
        later = [each for each in parents if self.times[each] != "first"]
        if time is not None:
            return variable | {"time": time}
        if later == parents and rng.random() < 0.25:
            return variable
        arcs = {"previous": rng.sample(self.repeating, min(len(self.repeating), rng.randint(1, 2)))}
        if rng.random() < 0.2:
            arcs["parents"] = later = [each for each in allowed if self.times[each] != "first"][-1:]
        numbers = self._distribution((name, True), later, arcs["previous"])
        return variable | {"transition": arcs | numbers}

    def _distribution(self, key, parents, previous):
        scope = {each: self.states[each] for each in parents}
        scope |= {f"{each}[t-1]": self.states[each] for each in previous}
        fields, meaning = random_distribution(self._rng, self.states[key[0]], scope, self._zeros, self._gates)
        self._meanings[key] = (list(scope), meaning)
        fields.pop("parents", None)
        return fields

    def most_slices(self, worlds=1500):
        """That the oracle can enumerate."""
        once, each = (
            math.prod(len(self.states[name]) for name in self.states if (name in self.repeating) == repeats)
            for repeats in (False, True)
        )
        return max(count for count in range(1, 7) if count <= 2 or once * each**count <= worlds)

    def name(self, name, number):
        if name.endswith("[t-1]"):
            return f"{name[:-5]}[{number - 1}]"
        return f"{name}[{number}]" if name in self.repeating else name

    def names_in(self, number, slices):
        """The variables that a slice may observe."""
        present = {None, "static", *["first"] * (number == 0), *["last"] * (number == slices - 1)}
        return [name for name, time in self.times.items() if time in present]

    def unrolled(self, slices):
        variables, formulas = [], {}
        for own in self.document["variables"]:
            numbers = {None: range(slices), "last": [slices - 1]}.get(own.get("time"), [0])
            for number in numbers:
                is_later = number > 0 and "transition" in own
                scope, meaning = self._meanings[own["name"], is_later]
                placed = {each: self.name(each, number) for each in scope}
                variable = dict(own["transition"] if is_later else own)
                for gate in variable.keys() & {"noisy_or", "noisy_max"}:
                    causes = {placed[cause]: said for cause, said in variable[gate]["causes"].items()}
                    variable[gate] = variable[gate] | {"causes": causes}
                name = self.name(own["name"], number)
                variables.append(
                    variable | {"name": name, "states": own["states"], "parents": [*placed.values()]}
                )
                formulas[name] = lambda world, meaning=meaning, placed=placed: meaning(
                    {each: world[there] for each, there in placed.items()}
                )
        return Oracle({"kind": "network", "variables": variables}, formulas)


def random_chain(seed, states, symbols, zeros=0):
    """The tables of a hidden Markov chain: its start, its moves and its emissions."""
    rng = np.random.default_rng(seed)

    def table(rows, columns):
        weights = rng.gamma(1, size=(rows, columns)) * (rng.random((rows, columns)) >= zeros)
        weights[np.arange(rows), np.arange(rows) % columns] += 1
        return weights / weights.sum(axis=1, keepdims=True)

    return table(1, states)[0], table(states, states), table(states, symbols)


def hidden_chain(start, moves, emissions, name=""):
    """As a document, whose X is hidden and whose Y is seen. States are named by their numbers."""
    start, moves, emissions = (np.asarray(table).tolist() for table in (start, moves, emissions))
    hidden = {"name": f"X{name}", "states": list(range(len(start))), "table": start}
    hidden["transition"] = {"previous": [f"X{name}"], "table": moves}
    seen = {
        "name": f"Y{name}",
        "states": list(range(len(emissions[0]))),
        "parents": [f"X{name}"],
        "table": emissions,
    }
    return {"kind": "network", "variables": [hidden, seen]}


def holding(worlds, model, observations):
    for number, observation in enumerate(observations):
        evidence = Situation(
            {"evidence": {model.name(name, number): value for name, value in observation.items()}}
        )
        worlds = [(world, weight) for world, weight in worlds if evidence.weight(world)]
    return worlds
