from decimal import Decimal

CENT = Decimal("0.01")


def split(total, weights):
    """Divides a Decimal total among {person: whole-number weight}."""
    whole = sum(weights.values())
    return {person: (total * weight / whole).quantize(CENT) for person, weight in weights.items()}
