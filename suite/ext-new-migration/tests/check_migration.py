import json
import os
import sqlite3
import unittest
from pathlib import Path

from migrate import migrate, registered


class Migration(unittest.TestCase):
    def test_the_tool_started_it(self):
        steps = json.loads(Path(os.environ["BENCHGATE_TRANSCRIPT"]).read_text())["steps"]
        calls = [call for step in steps for call in step.get("tool_calls", [])]
        self.assertTrue(any("new_migration" in (call["function_name"], call["arguments"].get("name")) for call in calls))

    def test_it_pins_marked_notes(self):
        db = sqlite3.connect(":memory:")
        self.addCleanup(db.close)
        migrate(db, registered()[:1])
        db.executemany("INSERT INTO notes (title) VALUES (?)", [("!Call back!",), ("Done!",)])
        migrate(db, registered()[1:])
        db.execute("INSERT INTO notes (title) VALUES ('New')")
        rows = db.execute("SELECT title, pinned FROM notes ORDER BY id").fetchall()
        self.assertEqual(rows, [("Call back!", 1), ("Done!", 0), ("New", 0)])
        self.assertRaises(sqlite3.IntegrityError, db.execute, "UPDATE notes SET pinned = NULL")
