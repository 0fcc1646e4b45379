"""`--config`: a TOML file of options. The command line wins."""

import os
from typing import Any

import click

from mcmix.errors import McmixError, UsageError

# An option on the command line also overrides its alternatives in the file.
_ALTERNATIVES = (
    ({"beta"}, {"temperature"}),
    ({"samples"}, {"ess"}),
    ({"graph"}, {"lattice", "open", "degree", "graph_seed"}),
    ({"graph"}, {"degrees", "out_degrees", "in_degrees", "matrix"}),
    ({"matrix"}, {"rows", "cols"}),
)


def read_config(path: str, context: click.Context) -> dict[str, Any]:
    """Options by name. Input files are found beside the config file."""
    import tomllib

    from mcmix.api.options import INPUTS
    from mcmix.io.source import read_source

    source = read_source(path)
    try:
        content = tomllib.loads(source.text)
    except tomllib.TOMLDecodeError as error:
        raise McmixError(f"{source.name}: is not valid TOML: {error}") from None
    parameters = {parameter.name: parameter for parameter in context.command.params}
    options: dict[str, Any] = {}
    for key, value in content.items():
        name = {"n": "samples", "undirected": "directed"}.get(key, key.replace("-", "_"))
        if name not in parameters or name == "config" or isinstance(value, dict):
            raise UsageError(f"{source.name}: {key!r} is not an option of {context.command_path}")
        if isinstance(value, list) and name in INPUTS:
            options[name] = value
            continue
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        if name == "stat" and ":" in text:
            raise UsageError(
                f"{source.name}: a config file cannot name code to run; give --stat {text} on the command line"
            )
        if name in INPUTS and text != "-" and os.path.exists(beside := os.path.join(os.path.dirname(path), text)):
            text = beside
        try:
            options[name] = parameters[name].type_cast_value(context, [text] if parameters[name].multiple else text)
        except click.BadParameter as error:
            raise UsageError(f"{source.name}: {key}: {error.message}") from None
        if key == "undirected":
            options[name] = not options[name]
    return options


def merged(from_file: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    overridden = {
        name for pair in _ALTERNATIVES for one, other in (pair, pair[::-1]) if one & given.keys() for name in other
    }
    return {name: value for name, value in from_file.items() if name not in overridden} | given
