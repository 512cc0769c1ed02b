import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import brokers, console, deals, files, growth, pushes, seal, servicebus
from benchmarks.bench import Bench, Figure
from tests.support.postgres import Postgres

BENCHMARKS = {
    "file": files.against_dlt,
    "variants": files.variants,
    "growth": growth.at_two_million,
    "deals": deals.matching,
    "seal": seal.sealing,
    "kafka": brokers.kafka,
    "servicebus": servicebus.across_the_bus,
    "push": pushes.against_a_plain_view,
    "console": console.with_a_million_events,
}


def row(figure: Figure) -> str:
    bound = f"≥ {figure.at_least}" if figure.at_least else f"≤ {figure.at_most}" if figure.at_most else ""
    verdict = f"{bound}, {'met' if figure.is_met else '**missed**'}" if bound else ""
    ours, baseline = (f"{value:,.{int(value < 100)}f}" if value else "" for value in (figure.ours, figure.baseline))
    ratio = f"{figure.ratio:.2f}" if figure.baseline else ""
    return f"| {figure.measure} | {ours} | {baseline} | {figure.unit} | {ratio} | {verdict} |"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark.sh", description="Prints a Markdown table of the results.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="interleaved rounds to take the median of (3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every number of records (1)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")

    print("| Measure | BunkerFlow | Baseline | Unit | Ratio | Target |\n|---|--:|--:|---|--:|---|")
    for name in options.names or BENCHMARKS:
        with ExitStack() as stack:
            folder, postgres = Path(stack.enter_context(tempfile.TemporaryDirectory())), Postgres()
            stack.callback(postgres.remove)
            for figure in BENCHMARKS[name](Bench(folder, postgres, options.rounds, options.scale)):
                print(row(figure), flush=True)


main()
