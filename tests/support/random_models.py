"""Seeded random models, conditions and propositions, each with its meaning as a Python function."""

import json
import random
from itertools import product

from tests.support.enumeration import TRUE_FALSE, Oracle, Situation

ODD_NAMES = ["a b", "and", "x|y", "Größe", "1", "it's", 'say "hi"', "<script>", "a=b", "back\\slash"]
ODD_STATES = ["1", "0", "None", "NA", ">=7.5", "Asy/Patch", "(1, 2]", "=1+1", "in"]


def _row(rng, length, zeros):
    weights = [0 if rng.random() < zeros else rng.uniform(0.05, 1) for _ in range(length)]
    if not any(weights):
        weights[rng.randrange(length)] = 1
    return [weight / sum(weights) for weight in weights]


def random_variables(rng, count, sizes=(1, 2, 2, 2, 3, 4)):
    names = rng.sample(ODD_NAMES + [f"V{number}" for number in range(count)], count)
    states = [rng.sample(ODD_STATES, rng.choice(sizes)) for _ in names]
    states = [rng.sample(TRUE_FALSE, 2) if len(own) == 2 and rng.random() < 0.8 else own for own in states]
    return dict(zip(names, states, strict=True))


def _is_switch(states):
    return sorted(states) == sorted(TRUE_FALSE)


def random_network(rng, *, gates=True, most=7):
    """Zeros, several components, one-state variables, odd names, and children listed before their parents."""
    states, zeros = random_variables(rng, rng.randint(1, most)), rng.choice((0, 0.15, 0.4))
    variables, formulas = [], {}
    for place, (name, own) in enumerate(states.items()):
        parents = rng.sample(list(states)[:place], rng.randint(0, min(place, 3)))
        distribution, formulas[name] = random_distribution(
            rng, own, {p: states[p] for p in parents}, zeros, gates
        )
        variables.append({"name": name, "states": own, **distribution})
    rng.shuffle(variables)
    return Oracle({"kind": "network", "variables": variables}, formulas)


def random_distribution(rng, own, parents, zeros, gates):
    """Its fields, and a formula's meaning. `parents` has the states of each."""
    kind = rng.random() if gates and parents else 1
    if kind < 0.2 and _is_switch(own):
        text, meaning = random_proposition(rng, parents)
        return {"formula": text}, meaning
    if kind < 0.6 and all(map(_is_switch, [own, *parents.values()])):
        causes = {parent: rng.choice((0.25, 0.5, 0.875, 1)) for parent in parents}
        return {"noisy_or": {"leak": rng.choice((0, 0.125)), "causes": causes}}, None
    if 0.2 < kind < 0.4 and len(own) > 1:
        return {"noisy_max": _noisy_max(rng, own, parents)}, None
    return {
        "parents": list(parents),
        "table": [_row(rng, len(own), zeros) for _ in product(*parents.values())],
    }, None


def random_gates(rng):
    """Gates of every kind that share most of their inputs, each in its own order, and feed each other."""
    states = {f"C{number}": rng.sample(TRUE_FALSE, 2) for number in range(5)}
    variables = [
        {"name": name, "states": own, "parents": [], "table": [_row(rng, 2, 0.05)]}
        for name, own in states.items()
    ]
    formulas = {}
    for name in ("G0", "G1", "G2", "G3"):
        switches = [each for each, own in states.items() if _is_switch(own)]
        parents, own = rng.sample(switches, rng.randint(4, len(switches))), rng.sample(TRUE_FALSE, 2)
        kind = rng.choice(("noisy_or", "noisy_or", "noisy_max", "formula"))
        if kind == "noisy_or":
            causes = {parent: rng.choice((0, 0.25, 0.5, 0.875, 1)) for parent in parents}
            gate = {"leak": rng.choice((0, 0.125)), "causes": causes}
        elif kind == "noisy_max":
            own = rng.sample(ODD_STATES, 3)
            gate = _noisy_max(rng, own, {parent: states[parent] for parent in rng.sample(list(states), 4)})
        else:
            gate, formulas[name] = _long_formula(rng, parents)
        variables.append({"name": name, "states": own, kind: gate})
        states[name] = own
    rng.shuffle(variables)
    return Oracle({"kind": "network", "variables": variables}, formulas)


def _long_formula(rng, names):
    wanted = {name: rng.choice(TRUE_FALSE) for name in names}
    word, meaning = rng.choice(
        (("or", any), ("and", all), ("<->", lambda truths: truths.count(False) % 2 == 0))
    )
    text = f" {word} ".join(f"({name} = {state})" for name, state in wanted.items())
    return text, lambda world: meaning([world[name] == state for name, state in wanted.items()])


def _noisy_max(rng, states, parents):
    absent = rng.choice((states[0], states[-1]))

    def draw():
        return {state: rng.choice((0, 0.125, 0.25)) for state in states if state != absent}

    causes = {
        name: {state: draw() for state in rng.sample(own, rng.randint(1, len(own)))}
        for name, own in parents.items()
    }
    return {"absent": absent, "leak": draw(), "causes": causes}


def random_joint(rng, *, sparse):
    states = random_variables(rng, 7, sizes=(4, 5)) if sparse else random_variables(rng, rng.randint(1, 5))
    document = {"kind": "joint", "variables": [{"name": name, "states": own} for name, own in states.items()]}
    if not sparse:
        return Oracle(document | {"table": _row(rng, len(Oracle(document).assignments(list(states))), 0.2)})
    cells = dict.fromkeys(tuple(rng.choice(own) for own in states.values()) for _ in range(150))
    rows = [
        {"assignment": dict(zip(states, cell, strict=True)), "probability": probability}
        for cell, probability in zip(cells, _row(rng, len(cells), 0), strict=True)
    ]
    return Oracle(document | {"rows": rows})


def random_model(seed):
    """Mostly networks, with some dense and some sparse joint tables."""
    rng = random.Random(seed)
    return rng, random_joint(rng, sparse=seed % 10 == 9) if seed % 10 >= 8 else random_network(rng)


def _quoted(name):
    return json.dumps(name, ensure_ascii=False)


def random_proposition(rng, states, depth=2):
    if depth == 0 or rng.random() < 0.3:
        name = rng.choice(list(states))
        some = rng.sample(states[name], rng.randint(1, min(2, len(states[name]))))
        tests = [
            (f"{_quoted(name)} = {_quoted(some[0])}", lambda world: world[name] == some[0]),
            (f"{_quoted(name)} != {_quoted(some[0])}", lambda world: world[name] != some[0]),
            (f"{_quoted(name)} in {{{', '.join(map(_quoted, some))}}}", lambda world: world[name] in some),
        ]
        if _is_switch(states[name]):
            tests.append((_quoted(name), lambda world: world[name] == "true"))
        return rng.choice(tests)
    (a, first), (b, second), (c, third) = (random_proposition(rng, states, depth - 1) for _ in range(3))
    return rng.choice(
        [
            (f"not ({a})", lambda w: not first(w)),
            (f"({a}) and ({b})", lambda w: first(w) and second(w)),
            (f"({a}) or ({b}) ∨ ({c})", lambda w: first(w) or second(w) or third(w)),
            (f"(({a}) | ({b}) & !({c}))", lambda w: first(w) or (second(w) and not third(w))),
            (f"({a}) -> ({b}) → ({c})", lambda w: not first(w) or not second(w) or third(w)),
            (f"({a}) <-> ({b}) <-> ({c})", lambda w: (first(w) == second(w)) == third(w)),
            (f"({a}) <-> ({b}) or false", lambda w: first(w) == second(w)),
        ]
    )


def random_situation(rng, oracle, kinds=("evidence", "likelihood", "given", "do")):
    def somerandom_variables():
        return rng.sample(list(oracle.states.items()), rng.randint(1, min(3, len(oracle.names))))

    situation = Situation()
    chosen = [kind for kind in kinds if rng.random() < (0.75 if kind == "evidence" else 0.35)]
    if "evidence" in chosen:
        situation.fields["evidence"] = {
            name: rng.choice([rng.choice(own)] * 5 + [rng.sample(own, rng.randint(1, len(own))), None])
            for name, own in somerandom_variables()
        }
    if "likelihood" in chosen:
        situation.fields["likelihood"] = {
            name: {state: rng.choice((0, 0.2, 0.7, 1, 1, 3, 40)) for state in own}
            for name, own in somerandom_variables()
        }
    if "given" in chosen:
        situation.fields["given"], situation.holds = random_proposition(rng, oracle.states)
    if "do" in chosen and oracle.document["kind"] == "network":
        situation.fields["do"] = {name: rng.choice(own) for name, own in somerandom_variables()[:2]}
    return situation
