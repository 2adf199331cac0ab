class Invoice:
    def __init__(self, customer, lines=()):
        self.customer = customer
        self.lines = list(lines)

    def add(self, description, cents):
        self.lines.append((description, cents))
