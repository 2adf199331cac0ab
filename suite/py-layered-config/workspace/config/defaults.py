DEFAULTS = {
    "debug": False,
    "request_timeout": 2.5,
    "db": {"host": "localhost", "port": 5432, "pool": {"size": 5, "recycle": True}},
}
