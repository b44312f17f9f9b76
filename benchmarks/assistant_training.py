"""Train an assistant for a new schema with a table of 100,000 rows, in fp32, and compare it with the base tracker.

Prints the time and the peak memory of `manyturn train assistant`, then both trackers' success with simulated users who
speak real people's sentences. Further arguments are settings of the recipe. It takes about four minutes on two cores.
"""

import csv
import itertools
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS, GOALS = 100_000, 100
# Its slots come in pairs of one kind, which the base tracker confuses most.
SCHEMA = """
coaches:
  description: Find and book seats on a coach
  table: coaches.csv
  slots:
    coach: name of the coach
    origin: town that the coach leaves from
    destination: town that the coach goes to
    comfort: {description: class of travel, values: [standard, sleeper, luxury]}
    fare: {description: fare for one seat, type: money}
    outward_date: {description: day of departure, type: date}
    return_date: {description: day of return, type: end_date}
    adults: {description: number of adults, type: count}
    children: {description: number of children, type: count}
    reference: reference of the booking
  intents:
    find_coach: {description: find a coach, required: [origin, destination], optional: [comfort]}
    book_seats:
      description: book seats
      required: [coach, outward_date, return_date, adults]
      optional: [children]
      transactional: true
      results: [reference]
"""
TOWNS = [
    start + end for start in ("Ash", "Brad", "Cran", "Dun", "Elm", "Fair") for end in ("ford", "by", "wick", "ton")
]


def write_schema(folder: Path) -> Path:
    routes = itertools.cycle(itertools.product(itertools.permutations(TOWNS, 2), ("standard", "sleeper", "luxury")))
    with open(folder / "coaches.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["coach", "origin", "destination", "comfort", "fare"])
        for number, (towns, comfort) in zip(range(ROWS), routes):
            writer.writerow([f"CX{number}", *towns, comfort, f"£{10 + number % 40}"])
    (folder / "coaches.yaml").write_text(SCHEMA, "utf-8")
    return folder / "coaches.yaml"


def main(folder: Path) -> None:
    schema, started = write_schema(folder), time.perf_counter()
    command = ["train", "assistant", f"schema={schema}", "bf16=false", *sys.argv[1:], "--output-dir", folder / "run"]
    subprocess.run([sys.executable, "-m", "manyturn.scripts", *command], check=True)
    seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds, gigabytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 2**20
    print(f"Training took {seconds:.0f} s, {cpu_seconds:.0f} CPU-seconds and {gigabytes:.2f} GB", flush=True)

    from transformers import pipeline

    from manyturn.modeling.simulation import simulate

    for name, model in {"tuned": str(folder / "run"), "base": None}.items():
        run = simulate(pipeline("dialog-response", model=model), schema, GOALS, sentences="validation")
        print(
            name, {key: run.scores[key] for key in ("success", "false_replies", "unwanted_calls", "turns")}, flush=True
        )
        print(run.describe_failures(8), file=sys.stderr)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
