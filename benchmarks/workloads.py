"""The public networks, and fresh cases drawn from them."""

import csv
import gzip
import io
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np

from beliefd.api.uploads import read_model
from beliefd.limits import Limits

QUICK = ("asia", "alarm")


@dataclass
class Workload:
    """`path` is a plain BIF file, which is how the peers read it."""

    name: str
    path: Path

    @cached_property
    def network(self):
        return read_model(self.path.read_bytes(), {}, Limits()).model

    @cached_property
    def names(self):
        return [variable.name for variable in self.network.variables]

    @property
    def is_small(self):
        return self.path.stat().st_size < 100_000

    def observed(self, rng, pattern):
        """A random fifth of the variables, or half of the leaves."""
        if pattern == "random":
            return rng.sample(self.names, max(1, len(self.names) // 5))
        leaves = [
            name for name, below in zip(self.names, self.network.child_positions, strict=True) if not below
        ]
        return rng.sample(leaves, max(1, len(leaves) // 2))

    def samples(self, rng, count):
        """Forward samples, as a row of states' positions for each variable."""
        network, numbers = self.network, np.random.default_rng(rng.getrandbits(64))
        states = np.zeros((len(self.names), count), np.int16)
        for variable in TopologicalSorter(dict(enumerate(network.parent_positions))).static_order():
            rows = np.zeros(count, np.int64)
            for parent in network.parent_positions[variable]:
                rows = rows * len(network.variables[parent].states) + states[parent]
            running = network.rows_of(network.nodes[variable], rows).cumsum(axis=1)
            states[variable] = (running <= numbers.random((count, 1)) * running[:, -1:]).sum(axis=1)
        return states

    def worlds(self, rng, count):
        """Forward samples, as a state's name for each variable's."""
        return [
            {
                variable.name: variable.states[state]
                for variable, state in zip(self.network.variables, world, strict=True)
            }
            for world in self.samples(rng, count).T.tolist()
        ]

    def requests(self, rng, pattern, asked, count):
        """Bodies for `posterior`, each with its own observed variables. `asked` is `all` or `one`."""
        requests = []
        for world in self.worlds(rng, count):
            request = {"evidence": {name: world[name] for name in self.observed(rng, pattern)}}
            if asked == "one":
                request["targets"] = [
                    rng.choice([name for name in self.names if name not in request["evidence"]])
                ]
            requests.append(request)
        return requests


def as_csv(cases):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(cases[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(cases)
    return text.getvalue().encode()


def workload(context, name):
    path = context.scratch / f"{name}.bif"
    if not path.exists():
        path.write_bytes(gzip.decompress((context.data / "networks" / f"{name}.bif.gz").read_bytes()))
    return Workload(name, path)


def all_workloads(context):
    found = sorted(path.name.partition(".")[0] for path in (context.data / "networks").glob("*.bif.gz"))
    return [workload(context, name) for name in context.networks or (QUICK if context.quick else found)]
