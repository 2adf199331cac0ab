import copy
import json

from .defaults import DEFAULTS

PREFIX = "APP_"
BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def load_config(file_text, environ):
    """The defaults, overridden by the JSON file, overridden by the environment."""
    config = copy.deepcopy(DEFAULTS)
    merge(config, json.loads(file_text))
    for name, text in environ.items():
        if name.startswith(PREFIX):
            try:
                merge(config, override(DEFAULTS, name[len(PREFIX) :].lower().split("__"), text))
            except (KeyError, TypeError, ValueError) as error:
                raise ValueError(f"{name} is not a setting, or {text!r} does not fit it") from error
    return config


def merge(config, changes):
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(config.get(key), dict):
            merge(config[key], value)
        else:
            config[key] = value


def override(default, path, text):
    if path:
        return {path[0]: override(default[path[0]], path[1:], text)}
    if isinstance(default, dict):
        raise ValueError("a section has no value")
    return BOOLEANS[text.lower()] if isinstance(default, bool) else type(default)(text)
