"""Reading columns of a SAS transport file (version 5), the format in which CDC publishes.

pandas.read_sas turns every zero into 5.4e-79, and it and pyreadstat both pass over every value of
every column. Only files whose hash has been checked come here, so their layout is trusted.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from quetelet.core.arrays import Floats

# The file is made of cards of 80 bytes: eight of titles, the columns' descriptions, then the rows.
_CARD = 80
_DESCRIPTION = struct.Struct(">h2xh2x8s68xi52x")  # kind, width, name and position in a row
_NUMERIC = 1


def read_columns(content: bytes, names: Sequence[str]) -> pd.DataFrame:
    """Return the named columns, as floats or text. Blank text is missing."""
    end = 8 * _CARD + _DESCRIPTION.size * int(content[7 * _CARD + 54 : 7 * _CARD + 58])
    layout = {
        name.decode().strip(): (kind, slice(position, position + width))
        for kind, width, name, position in _DESCRIPTION.iter_unpack(content[8 * _CARD : end])
    }
    length = max(place.stop for _, place in layout.values())
    cells = np.frombuffer(content, np.uint8, offset=end + -end % _CARD + _CARD)
    rows = cells[: len(cells) - len(cells) % length].reshape(-1, length)
    # Blanks fill out the last card, and may be as long as several rows.
    while len(rows) and (rows[-1] == ord(" ")).all():
        rows = rows[:-1]
    chosen = ((name, *layout[name]) for name in names)
    return pd.DataFrame(
        {name: (_numbers if kind == _NUMERIC else _text)(rows[:, at]) for name, kind, at in chosen}
    )


def _numbers(cells: Any) -> Floats:
    """Read IBM's floats: a sign bit, a power of 16 in seven bits, and a fraction in the rest."""
    first, digits = cells[:, 0].astype(np.intc), np.zeros((len(cells), 8), np.uint8)
    digits[:, 1 : cells.shape[1]] = cells[:, 1:]
    fraction = digits.view(">i8")[:, 0].astype(np.float64)
    values = np.ldexp(np.where(first < 128, fraction, -fraction), 4 * (first % 128 - 64) - 56)
    # A missing value is a dot or a letter with no fraction.
    return np.where((fraction == 0) & (first % 128 != 0), np.nan, values)


def _text(cells: Any) -> "pd.Series[str]":
    codes, words = pd.factorize(cells.copy().view(f"S{cells.shape[1]}")[:, 0].astype(object))
    decoded = pd.Series([word.decode("latin1").rstrip() or None for word in words])
    return decoded.take(codes).reset_index(drop=True)
