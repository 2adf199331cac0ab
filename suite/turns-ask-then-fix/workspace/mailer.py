def envelope(invoice, headers={}):
    headers.setdefault("To", invoice.customer)
    headers.setdefault("Subject", "Your invoice")
    return headers
