"""Time to read a table of 100,000 rows and to search it, beside a scan of the same rows with pandas.

Usage: schema_tables.py
"""

import csv
import random
import tempfile
import timeit
from pathlib import Path

import pandas

from manyturn import Schema
from manyturn.schema import Database

ROWS, SEARCHES = 100_000, 200
SCHEMA = Path(__file__).parents[1] / "docs/examples/bikes.yaml"

rng = random.Random(0)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "bikes.csv")
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["shop", "area", "kind", "phone", "price"])
        for number in range(ROWS):
            kind, price = rng.choice(["road", "electric", "cargo"]), rng.randrange(500, 9000) / 100
            table.writerow([f"Shop {number}", f"district {rng.randrange(200)}", kind, f"0{number:010}", price])
    bare = Schema.load(SCHEMA, tables=False)
    print(f"reading: {timeit.timeit(lambda: bare.with_tables({'bikes': path}), number=1):.2f} s")
    database, frame = Database(bare.with_tables({"bikes": path})), pandas.read_csv(path)


def search() -> int:
    wanted = {"area": f"District {rng.randrange(200)}", "kind": "e-bike", "budget": "40"}
    return len(database.query("bikes", wanted, limit=5))


def scan() -> int:
    area = frame.area.str.lower() == f"district {rng.randrange(200)}"
    found = frame[area & (frame.kind.str.lower() == "electric") & (frame.price <= 40)]
    return len(found.sort_values("price", ascending=False).head(5).to_dict("records"))


print(f"first search, which builds the index: {timeit.timeit(search, number=1) * 1000:.0f} ms")
for name, work in (("search", search), ("pandas", scan)):
    print(f"{name}: {timeit.timeit(work, number=SEARCHES) / SEARCHES * 1000:.2f} ms")
