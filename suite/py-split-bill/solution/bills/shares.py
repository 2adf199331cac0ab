from decimal import Decimal

CENT = Decimal("0.01")


def split(total, weights):
    """Divides a Decimal total among {person: whole-number weight}."""
    whole = sum(weights.values())
    cents = int(abs(total) / CENT)
    shares = {person: cents * weight // whole for person, weight in weights.items()}
    by_loss = sorted(weights, key=lambda person: -(cents * weights[person] % whole))
    for person in by_loss[: cents - sum(shares.values())]:
        shares[person] += 1
    return {person: (share if total >= 0 else -share) * CENT for person, share in shares.items()}
