def shipping_cents(grams, order_cents, express=False):
    if grams <= 0:
        raise ValueError("a parcel has a weight")
    if order_cents >= 5000 and not express:
        return 0
    price = 400 if grams <= 2000 else 900
    return price * 2 if express else price
