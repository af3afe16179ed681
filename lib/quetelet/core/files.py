"""Reading a table from a delimited text file, as people and spreadsheets save them."""

import csv
import os
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from quetelet.core.errors import QueteletError, refuse_rows, suggest

MAX_FILE_BYTES = 500_000_000

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_MISSING = ["", "na", "n/a", "nan", "null", "#n/a", "."]
# What R, Excel and databases write for missing text. "Na" is somebody's name.
_MISSING_TEXT = ["", "NA", "#N/A", "NULL"]
# Group marks, then the decimal mark, of the two ways to write a number.
_NOTATIONS = {".": ", '\u00a0\u202f", ",": ". '\u00a0\u202f"}


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """Reduce a column name to what matters: "Age (years)" and "AGE_YEARS" are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_table(
    path: str | os.PathLike[str],
    *,
    numeric: Sequence[str] = (),
    text: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read the named columns of a CSV file, indexed by their line in the file.

    The separator may be a comma, semicolon, tab or bar. Headers match in any letter case, or by
    one of their ``aliases``; titles above the header and empty rows are skipped. ``text`` columns
    keep their leading zeros. ``numeric`` columns may use a decimal point or comma; where the file
    could be read both ways (1,234) the error asks for ``decimal``. Those of the columns that are
    listed in ``optional`` may be absent, and are then absent from the result.
    """
    path = Path(path)
    numeric, text = ([names] if isinstance(names, str) else names for names in (numeric, text))
    if not numeric and not text:
        raise QueteletError("Name the columns to read, with numeric=[...] and text=[...].")
    content = _decode(path, encoding)
    spellings = {name: [name, *(aliases or {}).get(name, ())] for name in [*text, *numeric]}
    line, separator, positions = find_header(content, spellings, optional, path.name)
    lines, rows = _rows(content, line, separator, list(positions.values()), path.name)
    index = pd.Index(lines, dtype=np.int64, name="line")
    cells = {
        name: pd.Series([row[i].strip() for row in rows], index, dtype="str")
        for i, name in enumerate(positions)
    }
    cells = {name: column.mask(column.isin(_MISSING_TEXT)) for name, column in cells.items()}
    measured = {name: cells[name] for name in numeric if name in cells}
    return pd.DataFrame(cells | _numbers(measured, separator, decimal), index=index)


def _rows(
    content: str, header_line: int, separator: str, wanted: list[int], source: str
) -> tuple[list[int], list[tuple[str, ...]]]:
    """Return the line number and the wanted cells of each row of data."""
    # Unlike a StringIO, this holds no second copy of the file.
    text = (match[0] for match in re.finditer(".*\n?", content))
    reader = csv.reader(text, delimiter=separator, strict=True)
    # The first cell goes last, to tell a row of totals by.
    pick, lines, rows = itemgetter(*wanted, 0, 0), [], []
    try:
        header = [
            cell.strip() for cell in next(r for r in reader if reader.line_num >= header_line)
        ]
        width, blank = len(header), [""] * len(header)
        for row in reader:
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise QueteletError(
                        f"{source}, line {reader.line_num}, has more values than the header has "
                        f"names. Put quotes around any value that contains {separator!r}."
                    )
                row = (row + blank)[:width]
            # Files joined end to end repeat their header.
            first = row[0].strip()
            if first in ("", header[0]) and [cell.strip() for cell in row] in (blank, header):
                continue
            lines.append(reader.line_num)
            rows.append(pick(row))
    except csv.Error as error:
        raise QueteletError(
            f"{source}, line {reader.line_num}: {error}. Check its quotes."
        ) from None
    if rows and header_key(rows[-1][-1]) in ("total", "totals", "grandtotal"):
        del lines[-1], rows[-1]
    return lines, rows


def _decode(path: Path, encoding: str) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise QueteletError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        return path.read_text(encoding=encoding)
    except OSError as error:
        raise QueteletError(f"Cannot read {path}: {error.strerror}.") from None
    except LookupError:
        raise QueteletError(f"There is no encoding {encoding!r}. Windows' is 'cp1252'.") from None
    except UnicodeDecodeError:
        raise QueteletError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text. "
            "Save it again as 'CSV UTF-8'."
        ) from None


def find_header(
    content: str, spellings: Mapping[str, Sequence[str]], optional: Sequence[str], source: str
) -> tuple[int, str, dict[str, int]]:
    """Return the header's line number, the separator, and the position of each named column."""
    best: tuple[int, str, dict[str, list[int]], list[str]] = (0, ",", {}, [])
    lines = content.split("\n", _HEADER_SEARCH_LINES)[:_HEADER_SEARCH_LINES]
    for number, line in enumerate(lines, start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:100_000].replace("\0", "")], delimiter=separator), [])
            matches = {name: _matches(options, cells) for name, options in spellings.items()}
            found = {name: where for name, where in matches.items() if where}
            if (len(found), len(cells)) > (len(best[2]), len(best[3])):
                best = (number, separator, found, cells)
    number, separator, found, cells = best
    for name in spellings:
        if name not in found and name not in optional:
            hint = suggest(name, cells) if cells else "The file is empty."
            raise QueteletError(f"{source} has no column {name!r}. {hint}")
        if len(found.get(name, [])) > 1:
            raise QueteletError(f"{source} has two columns named {name!r}. Rename or remove one.")
    return number, separator, {name: where[0] for name, where in found.items()}


def _matches(spellings: Sequence[str], cells: list[str]) -> list[int]:
    """Find a column. Punctuation counts only if it tells two apart, as in "CD4+" and "CD4-"."""
    for spelling in spellings:
        if loose := [i for i, cell in enumerate(cells) if header_key(cell) == header_key(spelling)]:
            return [i for i in loose if cells[i].strip().casefold() == spelling.casefold()] or loose
    return []


def _numbers(
    cells: Mapping[str, pd.Series], separator: str, decimal: str | None
) -> dict[str, pd.Series]:
    """Read every column in the one notation that fits the whole file."""
    if decimal is not None and decimal not in _NOTATIONS:
        raise QueteletError(f"decimal must be '.' or ',', not {decimal!r}.")
    if separator != ";" and not any(c.str.contains(",", regex=False).any() for c in cells.values()):
        decimal = decimal or "."
    readings = {
        mark: {name: _read(column, mark) for name, column in cells.items()}
        for mark in ([decimal] if decimal else _NOTATIONS)
    }
    unread = {
        mark: {name: _text_among(cells[name][values.isna()]) for name, values in found.items()}
        for mark, found in readings.items()
    }
    failures = {mark: sum(map(len, found.values())) for mark, found in unread.items()}
    mark = min(failures, key=failures.__getitem__)
    for name, column in cells.items():
        remedy = "Correct those rows or leave them empty."
        _refuse(unread[mark][name], name, "of text where a number belongs", remedy)
        if list(failures.values()) == [0, 0]:
            differ = (readings["."][name] - readings[","][name]).abs() > 0
            # Only a semicolon hints at a locale in which 1.234 is over a thousand.
            doubtful = differ & (column.str.contains(",") | (separator == ";"))
            remedy = "Pass decimal='.' or decimal=',', or save it with plain decimal points."
            _refuse(column[doubtful], name, "that can be read two ways", remedy)
    return readings[mark]


def _text_among(cells: pd.Series) -> pd.Series:
    present = cells.dropna()
    return present[~present.str.casefold().isin(_MISSING)]


def _refuse(cells: pd.Series, name: str, problem: str, remedy: str) -> None:
    if len(cells):
        problem += f", such as {cells.iloc[0]!r}"
        refuse_rows(cells.notna(), cells.index, name, problem, remedy)


def _read(column: pd.Series, mark: str) -> pd.Series:
    group, point = f"[{_NOTATIONS[mark]}]", re.escape(mark)
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    pattern = f"[-+−]?(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    number = column.where(column.str.fullmatch(pattern, na=False), "nan").tolist()
    plain = str.maketrans({mark: ".", "−": "-"} | dict.fromkeys(_NOTATIONS[mark]))
    values = np.array("\n".join(number).translate(plain).split(), dtype=np.float64)
    return pd.Series(values, column.index)
