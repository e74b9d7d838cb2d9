"""`make bench`: runs the benchmarks and prints one table."""

import importlib
import math
import os
import secrets
import statistics
import subprocess
import tempfile
from pathlib import Path

import click

from benchmarks.harness import Context
from tests.support.server import COMMAND, environment

TOPICS = (
    "engine",
    "round_trip",
    "batches",
    "throughput",
    "queries",
    "insight",
    "estimates",
    "decisions",
    "temporal",
    "classifier",
    "augmented",
    "structure",
    "formats",
    "inference_protocol",
    "drawing",
    "store",
    "diagnosis",
    "growth",
    "cold_start",
)


@click.command()
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
@click.option("--seed", type=int, help="Decides every case. A fresh one by default.")
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=os.environ.get("BELIEFD_TEST_DATA"),
    required=True,
    help="The folder whose networks/ holds the bnlearn repository. BELIEFD_TEST_DATA by default.",
)
@click.option(
    "--network", "networks", multiple=True, help="Only this network, where a topic covers them all."
)
@click.option("--quick", is_flag=True, help="Small sizes, to see that everything runs.")
def main(topics, seed, data, networks, quick):
    seed = secrets.randbelow(10**6) if seed is None else seed
    click.echo(
        f"Seed {seed}\n\n| What | Case | beliefd | Peer | Its time | Ratio | Target | Peak memory | Note |"
    )
    click.echo("|---|---|--:|---|--:|--:|--:|--:|---|")
    # Or a server would still be compiling while it is timed.
    subprocess.run([*COMMAND, "warm-up"], env=environment(), check=True)
    ratios = {}
    with tempfile.TemporaryDirectory() as scratch:
        context = Context(seed, data.resolve(), Path(scratch), quick, networks)
        for topic in topics or TOPICS:
            try:
                for row in importlib.import_module(f"benchmarks.{topic}").run(context):
                    click.echo(_line(row))
                    if row.ratio is not None:
                        ratios.setdefault(row.group, []).append((row.ratio, row.case))
            finally:
                context.close()
    click.echo("\n| What | Cases | Geometric mean | Lowest |\n|---|--:|--:|---|")
    for group, found in ratios.items():
        mean, (lowest, case) = statistics.geometric_mean(ratio for ratio, _ in found), min(found)
        click.echo(f"| {group} | {len(found)} | {_ratio(mean)} | {_ratio(lowest)} ({case}) |")


def _line(row):
    is_short = row.target and row.ratio is not None and row.ratio < row.target
    cells = (
        row.group,
        row.case,
        _time(row.ours),
        row.peer,
        _time(row.theirs) if row.theirs is not None else "did not finish" if row.peer else "",
        "" if row.ratio is None else _ratio(row.ratio),
        f"{row.target:g}×{' **missed**' if is_short else ''}" if row.target else "",
        "" if row.peak_bytes is None else f"{row.peak_bytes / 2**20:,.0f} MiB",
        row.note,
    )
    return f"| {' | '.join(cells)} |"


def _three_digits(number):
    return f"{number:,.{max(0, 2 - math.floor(math.log10(number)))}f}"


def _time(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{_three_digits(seconds * scale)} {unit}"


def _ratio(ratio):
    return f"{_three_digits(ratio)}×"


if __name__ == "__main__":
    main()
