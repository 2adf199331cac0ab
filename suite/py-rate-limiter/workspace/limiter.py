import time


class Limiter:
    def __init__(self, limit, window, clock=time.monotonic):
        self.limit = limit
        self.window = window
        self._clock = clock
        self._counts = {}

    def allow(self, client):
        key = (client, self._clock() // self.window)
        self._counts[key] = self._counts.get(key, 0) + 1
        return self._counts[key] <= self.limit
