from pathlib import Path

FOLDER = Path(__file__).parent / "migrations"


def registered():
    return [line for line in (FOLDER / "order.txt").read_text().splitlines() if line.endswith(".sql")]


def migrate(db, names):
    for name in names:
        db.executescript((FOLDER / name).read_text())
