import time
from collections import defaultdict, deque


class Limiter:
    def __init__(self, limit, window, clock=time.monotonic):
        self.limit = limit
        self.window = window
        self._clock = clock
        self._allowed = defaultdict(deque)

    def allow(self, client):
        if self.wait(client) > 0:
            return False
        self._allowed[client].append(self._clock())
        return True

    def wait(self, client):
        """Seconds until a request of this client would be allowed."""
        now, times = self._clock(), self._allowed[client]
        while times and times[0] + self.window <= now:
            times.popleft()
        return times[0] + self.window - now if len(times) >= self.limit else 0
