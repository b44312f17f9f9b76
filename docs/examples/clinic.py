"""The actions of clinic.yaml, on a SQLite database. It is made in the working directory, as clinic.db."""

import sqlite3
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

from manyturn.assistant import ActionFailed

DATABASE = Path("clinic.db").resolve()
TABLES = """
CREATE TABLE IF NOT EXISTS vets (vet, animal, fee, PRIMARY KEY (vet, animal));
CREATE TABLE IF NOT EXISTS visits (
    number INTEGER PRIMARY KEY AUTOINCREMENT, request_id UNIQUE, vet, day, time, owner, cancelled DEFAULT 0
);
CREATE UNIQUE INDEX IF NOT EXISTS diary ON visits (vet, day, time) WHERE NOT cancelled;
INSERT OR IGNORE INTO vets VALUES
    ('Dr Ash', 'dog', '£45'), ('Dr Ash', 'cat', '£40'), ('Dr Birch', 'cat', '£38'), ('Dr Cedar', 'rabbit', '£30');
"""


@contextmanager
def connected():
    """Each call runs on a thread of its own, so it needs a connection of its own."""
    with closing(sqlite3.connect(DATABASE)) as connection, connection:
        connection.row_factory = sqlite3.Row
        connection.executescript(TABLES)
        yield connection


def find_vet(animal):
    with connected() as connection:
        return connection.execute("SELECT * FROM vets WHERE animal = ? ORDER BY vet", [animal]).fetchall()


def book_visit(vet, day, time, owner, request_id):
    if date.fromisoformat(day).weekday() > 4 or not "09:00" <= time < "17:00":
        raise ActionFailed("we are open on weekdays, from 09:00 to 17:00")
    with connected() as connection:
        # A request that is already stored, perhaps by another process, is not stored again.
        connection.execute(
            "INSERT OR IGNORE INTO visits (request_id, vet, day, time, owner) VALUES (?, ?, ?, ?, ?)",
            [request_id, vet, day, time, owner],
        )
        visit = connection.execute("SELECT number FROM visits WHERE request_id = ?", [request_id]).fetchone()
    if visit is None:
        raise ActionFailed(f"{vet} is busy at {time} that day")
    return {"reference": f"V{visit['number']}"}


def cancel_visit(reference, owner):
    with connected() as connection:
        found = connection.execute(
            "UPDATE visits SET cancelled = 1 WHERE 'V' || number = upper(?) AND owner = ? COLLATE NOCASE",
            [reference, owner],
        )
    if not found.rowcount:
        raise ActionFailed("there is no visit with that reference and name")
