def envelope(invoice, headers=None):
    return {"To": invoice.customer, "Subject": "Your invoice", **(headers or {})}
