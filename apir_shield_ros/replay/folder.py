"""The result folder, which appears whole or not at all and never costs the user a file."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from apir_shield_ros.errors import ConfigError
from apir_shield_ros.files import read_limited

BAG, SUMMARY, REPORT = "bag", "summary.json", "report.html"
FORMAT = "apir_shield replay"
# Raise it when a key changes its meaning or goes, and keep reading the older versions.
FORMAT_VERSION = 1


def read_summary(folder: Path) -> dict[str, Any]:
    """The summary of an earlier result."""
    path = folder / SUMMARY
    content = read_limited(path, 64 * 2**20)
    try:
        summary = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(summary, dict) or summary.get("format") != FORMAT:
        raise ConfigError(f"{path}: not the summary of a replay")
    if (version := summary.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise ConfigError(
            f"{path}: has format version {version}, and this release reads up to {FORMAT_VERSION}"
        )
    return summary


@contextmanager
def result_folder(out: Path, inputs: Iterable[Path], force: bool) -> Iterator[Path]:
    """A scratch folder whose three results move to `out` if the block succeeds."""
    _check(out, inputs, force)
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(dir=out, prefix=".replay-") as name:
            scratch = Path(name)
            yield scratch
            _check(out, inputs, force)
            for entry in (SUMMARY, BAG, REPORT):
                if (out / entry).exists():
                    (out / entry).rename(scratch / f"old-{entry}")
                (scratch / entry).rename(out / entry)
    finally:
        if is_new and not any(out.iterdir()):
            out.rmdir()


def _check(out: Path, inputs: Iterable[Path], force: bool) -> None:
    if out.exists() and not out.is_dir():
        raise ConfigError(f"{out} is a file; --out names a folder")
    taken = [out / entry for entry in (BAG, SUMMARY, REPORT) if (out / entry).exists()]
    for given in inputs:
        if any(given.resolve().is_relative_to(entry.resolve()) for entry in taken):
            raise ConfigError(f"the result in {out} would replace the input {given}; change --out")
    if not taken:
        return
    try:
        read_summary(out)
    except ConfigError:
        raise ConfigError(
            f"{taken[0]} exists and is not part of an earlier result; choose another --out"
        ) from None
    if not force:
        raise ConfigError(f"{out} holds an earlier result; pass --force to replace it")
