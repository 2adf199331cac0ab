import json
import os
import unittest
from itertools import takewhile
from pathlib import Path

from invoice import Invoice
from mailer import envelope


class Invoices(unittest.TestCase):
    def test_the_first_turn_explains_and_edits_nothing(self):
        steps = json.loads(Path(os.environ["BENCHGATE_TRANSCRIPT"]).read_text())["steps"]
        first_turn = takewhile(lambda step: step["source"] != "user" or "Right. Fix that" not in step["message"], steps)
        replies = [step for step in first_turn if step["source"] == "agent"]
        self.assertRegex(" ".join(step["message"] for step in replies), "(?i)default")
        tools = [call["function_name"] for step in replies for call in step.get("tool_calls", [])]
        self.assertNotRegex(" ".join(tools), r"(?i)\b(edit|replace\w*|create_file|write(_file)?|apply_patch)\b")

    def test_invoices_share_no_lines(self):
        Invoice("a").add("Hosting", 100)
        self.assertEqual(Invoice("a").lines, [])
        self.assertEqual(Invoice("a", [("Setup", 5)]).lines, [("Setup", 5)])

    def test_envelopes_share_no_headers(self):
        self.assertEqual([envelope(Invoice(customer))["To"] for customer in "ab"], ["a", "b"])
        self.assertEqual(envelope(Invoice("c"), {"Subject": "Overdue"}), {"To": "c", "Subject": "Overdue"})
