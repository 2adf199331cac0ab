import json

from .defaults import DEFAULTS

PREFIX = "APP_"


def load_config(file_text, environ):
    """The defaults, overridden by the JSON file, overridden by the environment."""
    config = {**DEFAULTS, **json.loads(file_text)}
    for name, text in environ.items():
        if name.startswith(PREFIX):
            config[name[len(PREFIX) :].lower()] = text
    return config
