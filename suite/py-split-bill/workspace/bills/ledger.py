from collections import defaultdict
from decimal import Decimal

from .shares import split


def balances(expenses):
    """What each person is owed, given (payer, total, weights) for each expense."""
    owed = defaultdict(Decimal)
    for payer, total, weights in expenses:
        owed[payer] += total
        for person, share in split(total, weights).items():
            owed[person] -= share
    return dict(owed)
