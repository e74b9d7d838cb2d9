"""The one table of settings. Each is an argument of `create_app`, a BELIEFD_* variable and a flag."""

import dataclasses
import ipaddress
import os
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from beliefd.limits import MEBIBYTE, Limits

ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:]+])(:[0-9]{1,5})?/?")
USUAL_PORTS = {"http": ":80", "https": ":443"}
PATH_PREFIX = re.compile(r"(/(?!\.\.?(/|$))[A-Za-z0-9._~-]+)*")
# Under one of these, a path could be read with the prefix or without it.
OWN_PATHS = re.compile(r"/v[12]|/(v[12]/(models|health)|docs|explorer|healthz|readyz|metrics)(/.*)?")


class SetupError(ValueError):
    """A setting, database or file that an operator has to put right. The message holds no secret."""


class Count(fields.Integer):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> int:
        # As text, or 1.5 would be cut down to 1.
        return super()._deserialize(str(value), *arguments, **options)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


class Several(fields.Field):
    """A list, or one value, or a text with `separator` between its values."""

    def __init__(self, separator: str, **options: Any) -> None:
        super().__init__(**options)
        self.separator = separator

    def _deserialize(self, value: Any, *_arguments: Any, **_options: Any) -> tuple[str, ...]:
        values = value.split(self.separator) if isinstance(value, str) else _listed(value)
        if not all(isinstance(each, str | Path) for each in values):
            raise ValidationError("Must be a string, or a list of them.")
        return tuple(filter(None, (str(each).strip() for each in values)))


class Origins(Several):
    """Each as a browser spells it."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> tuple[str, ...]:
        return tuple(map(self._origin, super()._deserialize(value, *arguments, **options)))

    def _origin(self, text: str) -> str:
        if text == "*":
            return text
        if not (match := ORIGIN.fullmatch(text.lower())):
            raise ValidationError(
                f"{text!r} is not an origin. Write each in full and with no path, as in "
                "https://app.example or http://localhost:5173."
            )
        scheme, host, port = match.groups("")
        return f"{scheme}://{host}{'' if port == USUAL_PORTS.get(scheme) else port}"


class PathPrefix(fields.String):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        text = super()._deserialize(value, *arguments, **options)
        prefix = f"/{text.strip().strip('/')}".rstrip("/")
        if not PATH_PREFIX.fullmatch(prefix):
            raise ValidationError(
                "Must be a path such as /beliefs, of letters, digits, '.', '_', '~' and '-'."
            )
        if OWN_PATHS.fullmatch(prefix):
            raise ValidationError(f"beliefd has routes of its own at {prefix}. Choose another.")
        return prefix


def _are_folders(paths: tuple[str, ...]) -> None:
    if wrong := [f"{path} is not a folder." for path in paths if not os.path.isdir(path)]:
        raise ValidationError(wrong)


def _setting(default: Any, help: str, field: fields.Field | None = None, *, secret: bool = False) -> Any:
    """With no `field`, the default's type says what a value must be."""
    by_type: dict[type, fields.Field] = {
        str: fields.String(validate=validate.Length(min=1, error="Must not be empty.")),
        bool: fields.Boolean(),
        int: Count(validate=validate.Range(min=1)),
        float: fields.Float(validate=validate.Range(0, 86_400, min_inclusive=False)),
    }
    field = field or by_type[type(default)]
    field.load_default, field.metadata = default, {"help": help}
    return dataclasses.field(default=default, repr=not secret, metadata={"field": field})


@dataclasses.dataclass(frozen=True)
class Settings:
    host: str = _setting("127.0.0.1", "Address to listen on. Any but loopback needs keys.")
    port: int = _setting(
        8000, "Port to listen on; 0 picks a free one.", Count(validate=validate.Range(0, 65535))
    )
    database: str = _setting(
        "sqlite:///beliefd.db", "sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME.", secret=True
    )
    write_keys: tuple[str, ...] = _setting((), "Keys that may do anything.", Several(","), secret=True)
    read_keys: tuple[str, ...] = _setting((), "Keys that may read and query.", Several(","), secret=True)
    cors_origins: tuple[str, ...] = _setting((), "Origins whose pages may call the API.", Origins(","))
    path_prefix: str = _setting("", "The path under which a proxy serves it.", PathPrefix())
    load: tuple[str, ...] = _setting(
        (), "Store the model files in this folder at start.", Several(os.pathsep, validate=_are_folders)
    )
    examples: bool = _setting(False, "Also store the example models.")
    workers: int = _setting(min(os.cpu_count() or 1, 4), "Worker processes; by default one a core, up to 4.")
    connections: int = _setting(1000, "Open connections for each worker.")
    cache_bytes: int = _setting(512 * MEBIBYTE, "Memory for compiled models in each worker.")
    client_seconds: float = _setting(20.0, "How long a client may stall in a request or an answer.")
    access_log: bool = _setting(True, "Log a line for each request.")
    limits: Limits = dataclasses.field(default_factory=Limits)

    @property
    def keys(self) -> tuple[str, ...]:
        return self.write_keys + self.read_keys


# Each limit is the setting max_<name>.
LIMIT_HELP = {
    "body_bytes": "Size of a request body, before and after gunzip.",
    "variables": "Variables in a model.",
    "table_cells": "Numbers in a model's tables.",
    "cases": "Cases in a JSON batch.",
    "answer_rows": "Rows in an answer.",
    "proposition_terms": "Terms in a proposition.",
    "proposition_depth": "Nesting of a proposition.",
    "memory_bytes": "Working memory, shared by the queries of one worker.",
    "query_seconds": "Time for one query.",
}
SETTINGS: dict[str, fields.Field] = {
    **{each.name: each.metadata["field"] for each in dataclasses.fields(Settings) if each.metadata},
    **{
        f"max_{limit.name}": _setting(limit.default, LIMIT_HELP[limit.name]).metadata["field"]
        for limit in dataclasses.fields(Limits)
    },
}


def variable_of(name: str) -> str:
    return f"BELIEFD_{name.upper()}"


def _check_names(given: Mapping[str, Any]) -> None:
    if unknown := sorted(given.keys() - SETTINGS.keys()):
        raise SetupError(f"There is no setting {', '.join(unknown)}. The settings are {', '.join(SETTINGS)}.")


def as_variables(given: Mapping[str, Any]) -> dict[str, str]:
    """The environment that gives another process these settings."""
    _check_names(given)
    variables = {}
    for name, value in given.items():
        if isinstance(field := SETTINGS[name], Several):
            value = field.separator.join(map(str, _listed(value)))
        variables[variable_of(name)] = str(value)
    return variables


def load_settings(**given: Any) -> Settings:
    """What is given, over the environment, over the defaults. None, like an empty variable, gives nothing."""
    _check_names(given)
    values = {name: text for name in SETTINGS if (text := os.environ.get(variable_of(name)))}
    values |= {name: value for name, value in given.items() if value is not None}
    try:
        loaded = Schema.from_dict(SETTINGS)().load(values)
    except ValidationError as error:
        faults = error.messages_dict.items()
        raise SetupError(
            " ".join(f"The setting {name} ({variable_of(name)}): {' '.join(why)}" for name, why in faults)
        ) from None
    limits = Limits(**{name: loaded.pop(f"max_{name}") for name in LIMIT_HELP})
    settings = Settings(**loaded, limits=limits)
    if "*" in settings.cors_origins and not settings.keys:
        raise SetupError(
            "With no keys, BELIEFD_CORS_ORIGINS=* would let any web page read and delete every model. "
            "Name the origins, or set BELIEFD_WRITE_KEYS."
        )
    return settings


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower().removesuffix(".") == "localhost"
    # A socket that listens on both families shows an IPv4 peer as ::ffff:127.0.0.1.
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
