import math


def handle(limiter, client):
    """Returns the status and the headers of the response."""
    if not limiter.allow(client):
        return 429, {"Retry-After": str(math.ceil(limiter.wait(client)))}
    return 200, {}
