from decimal import Decimal

CENT = Decimal("0.01")


def split(total, weights):
    """Divides a Decimal total among {person: whole-number weight}."""
    whole = sum(weights.values())
    shares = {person: (total * weight / whole).quantize(CENT) for person, weight in weights.items()}
    shares[next(iter(shares))] += total - sum(shares.values())
    return shares
