"""Reading a user's file within a size limit, and wording what YAML found wrong in it."""

import os

import yaml

from apir_shield_ros.errors import ConfigError

PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 4 * 2**20


def read_limited(path: PathLike, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """The content of a file that should be small; a ConfigError says why there is none."""
    try:
        with open(path, "rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > max_bytes:
        raise ConfigError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB")
    return content


def describe_yaml_error(error: yaml.YAMLError) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        problem = " ".join(filter(None, (error.problem, error.context)))
        hint = "; if it is a tab, use spaces" if "cannot start any token" in problem else ""
        return f"line {error.problem_mark.line + 1}: not valid YAML: {problem}{hint}"
    return f"not UTF-8 text: {str(error).splitlines()[0]}"
