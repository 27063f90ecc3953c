"""Writes an invented helpdesk export whose column names and speakers the reader does not recognize."""

import random
from datetime import datetime, timedelta

from xlsxwriter import Workbook

EXPORT_COLUMNS = ("Ref", "Created", "Who", "What was said", "Queue")
_REFUND_MESSAGES = (
    "I returned the shoes and my refund has not arrived",
    "Where is the refund for the jacket I returned?",
    "You promised a refund two weeks ago",
    "Still waiting for my refund",
)
_OTHER_MESSAGES = (
    "How do I reset my password?",
    "I forgot my password and need a new one",
    "Can I change the delivery address?",
    "Please update my delivery address",
    "What are your opening hours on Sunday?",
    "Could you send me an invoice?",
)
_COMPLAINTS = ("This is unacceptable, I am furious!", "Ridiculous. Terrible service!", "I am so angry with you people!")


def write_support_export(path, dialogue_count=120):
    """Write a workbook with a title row. Its refund conversations end with a complaint, and the others with thanks."""
    rng = random.Random(0)
    rows = [("Helpdesk export",), (), EXPORT_COLUMNS]
    for index in range(dialogue_count):
        is_refund = index % 4 == 0
        messages = (
            ("Shopper", rng.choice(_REFUND_MESSAGES if is_refund else _OTHER_MESSAGES)),
            (rng.choice(("Priya", "Marco")), "Let me check that for you."),
            ("Shopper", rng.choice(_COMPLAINTS) if is_refund else "Thank you so much!"),
        )
        created_at, queue = datetime(2026, 3, 2) + timedelta(hours=5 * index), rng.choice(("Chat", "Phone"))
        rows += [(f"T{index}", f"{created_at:%Y-%m-%d %H:%M}", *message, queue) for message in messages]
    with Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for row_index, row in enumerate(rows):
            sheet.write_row(row_index, 0, row)
    return path
