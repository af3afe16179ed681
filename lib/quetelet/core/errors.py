"""The library's one error, its one warning, and the wording that they share."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np


class QueteletError(ValueError):
    """Bad input or a fit that cannot be trusted. The message gives the cause and the remedy."""


class RowsDroppedWarning(UserWarning):
    """Rows were left out because they lack a value that the model uses."""


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "3 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest(name: str, known: Iterable[object]) -> str:
    """Point to the known name nearest to ``name``, or else list the first few."""
    names = {str(item).casefold().strip(): str(item) for item in known}
    if close := difflib.get_close_matches(name.casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    listed = ", ".join(list(names.values())[:12])
    return f"Choose from: {listed}{', ...' if len(names) > 12 else '.'}"


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise unless the argument called ``name`` is one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise QueteletError(f"{name} cannot be {value!r}. Choose from: {', '.join(choices)}.")


def require_count(name: str, value: object, low: int, high: int) -> None:
    """Raise unless the argument called ``name`` is a whole number within the limits."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise QueteletError(f"{name} must be a whole number, not {value!r}.")
    if not low <= value <= high:
        raise QueteletError(f"{name} must be from {low:,} to {high:,}, not {value:,}.")


def require_number(name: str, value: object, low: float, high: float) -> None:
    """Raise unless the argument called ``name`` is a number within the limits."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise QueteletError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def require_column_name(name: str, value: object) -> None:
    """Refuse a column itself, or a list, where one column's name belongs."""
    if not isinstance(value, str):
        raise QueteletError(f"{name} must be the name of one column of the data, in quotes.")


def random_generator(seed: int | np.random.Generator | None) -> np.random.Generator:
    """Return NumPy's generator for a seed."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise QueteletError(f"seed must be a generator or a count from 0, not {seed!r}.") from None


def refuse_rows(bad: Any, labels: Any, name: str, problem: str, remedy: str) -> None:
    """If any of ``bad`` is true, raise with the column, the count, the first row and the remedy.

    ``problem`` completes "crp has 3 values ...", and ``labels`` are the rows' index.
    """
    flags = np.asarray(bad)
    if flags.any():
        raise QueteletError(
            f"{name} has {counted(int(flags.sum()), 'value')} {problem} "
            f"(first: row {labels[int(flags.argmax())]}). {remedy}"
        )


def warn_rows_dropped(message: str) -> None:
    """Warn at the caller's own line, however deep in the library the rows were dropped."""
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("quetelet."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, RowsDroppedWarning, stacklevel=depth)
