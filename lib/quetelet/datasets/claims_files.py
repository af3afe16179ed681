"""Claims databases kept as CSV or Parquet files, in the library's layout or OMOP's."""

import csv
import glob
import gzip
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from quetelet.claims import omop
from quetelet.claims.engine import LINE, Engine, ibis, reading, trim
from quetelet.claims.tables import COLUMNS, OPTIONAL_COLUMNS, Claims
from quetelet.core.errors import QueteletError
from quetelet.core.files import find_header, read_table

# Larger files are read by the engine, and never held in Python's memory.
SMALL_FILE_BYTES = 2_000_000
_CHUNK = 2**18
_SUFFIXES = (".parquet", ".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", "")
_TABLES = ("people", "enrolment", "events", "bmi", "visits")


def read_claims(
    folder: str | os.PathLike[str] | None = None,
    *,
    engine: Any = None,
    dates: str | None = None,
    **tables: Any,
) -> Claims:
    """Open the files named people, enrolment, events, bmi and visits in a folder.

    Each is CSV (perhaps gzipped), Parquet, or a folder of Parquet files, with the columns that
    `quetelet.claims.Claims` lists. A table may instead be given by name, as a path, a data frame
    or an Ibis table: ``read_claims("extract", events="dx_2015.parquet")``. ``bmi=None`` or
    ``visits=None`` leaves that file unread.

    >>> import quetelet as q
    >>> folder = getfixture("tmp_path")
    >>> for name, table in q.datasets.simulated_claims("medicaid", people=50).items():
    ...     table.to_csv(folder / f"{name}.csv", index=False)
    >>> read_claims(folder).rows["people"]
    50
    """
    if unknown := [name for name in tables if name not in _TABLES]:
        raise QueteletError(f"There is no table {unknown[0]!r}. Choose from: {', '.join(_TABLES)}.")
    sources = (
        {} if folder is None else _find(folder, [n for n in _TABLES if n not in tables])
    ) | tables
    if lacking := [name for name in _TABLES[:3] if sources.get(name) is None]:
        raise QueteletError(
            f"Found no {lacking[0]} table. Put {lacking[0]}.csv or {lacking[0]}.parquet in the "
            f"folder, or give its path as {lacking[0]}=..."
        )
    engine = Engine.holding(list(sources.values()), engine)
    for name, source in sources.items():
        if isinstance(source, str | os.PathLike):
            sources[name] = _open(engine, Path(source), name, COLUMNS[name])
    return Claims(**sources, engine=engine, dates=dates)


def read_omop(
    folder: str | os.PathLike[str], *, engine: Any = None, dates: str | None = None
) -> Claims:
    """Open a folder of OMOP tables, CSV or Parquet, through `quetelet.claims.from_omop`.

    >>> read_omop(getfixture("tmp_path"))
    Traceback (most recent call last):
    quetelet.core.errors.QueteletError: The OMOP tables lack person, observation_period, concept,
    condition_occurrence.
    """
    engine = Engine.holding([], engine)
    tables = {
        name: _open(engine, path, name, dict.fromkeys(omop.COLUMNS[name], ()))
        for name, path in _find(folder, list(omop.COLUMNS)).items()
    }
    return omop.from_omop(tables, engine=engine, dates=dates)


def _find(folder: str | os.PathLike[str], names: Sequence[str]) -> dict[str, Any]:
    if not Path(folder).is_dir():
        raise QueteletError(f"{folder} is not a folder.")
    found: dict[str, Any] = {}
    for path in sorted(Path(folder).iterdir()):
        spelled = path.name.lower().replace("enrollment", "enrolment")
        for name in (n for n in names if spelled in [n + suffix for suffix in _SUFFIXES]):
            if found.setdefault(name, path) != path:
                raise QueteletError(f"Both {found[name]} and {path} could be {name}. Remove one.")
    return found


def _open(
    engine: Engine,
    path: Path,
    name: str,
    spellings: Mapping[str, Sequence[str]],
) -> Any:
    if not path.exists():
        raise QueteletError(f"Cannot read {path}: there is no such file.")
    if path.is_dir() or path.suffix.lower() == ".parquet":
        return _parquet(engine, path)
    if path.suffix.lower() == ".gz" or path.stat().st_size > SMALL_FILE_BYTES:
        return _large_csv(engine, path, name, spellings)
    table = read_table(
        path,
        text=list(spellings),
        optional=OPTIONAL_COLUMNS,
        aliases=spellings,
    )
    return table.rename_axis(LINE).reset_index()


def _parquet(engine: Engine, path: Path) -> Any:
    if engine.is_spark:
        return engine.connection.read_parquet(path)
    # DuckDB takes a path as a pattern, in which brackets and stars would match other files.
    pattern = glob.escape(str(path.resolve())) + ("/**/*.parquet" if path.is_dir() else "")
    with reading(path):
        return engine.connection.read_parquet(pattern, union_by_name=True)


def _large_csv(
    engine: Engine, path: Path, name: str, spellings: Mapping[str, Sequence[str]]
) -> Any:
    """Copy the wanted columns, as text, to a private Parquet file that is quick to scan again."""
    tidy, copy = engine.scratch / f"{name}.csv", engine.scratch / f"{name}.parquet"
    start = _tidy_lines(path, tidy)
    names = {column: [column, *others] for column, others in spellings.items()}
    line, separator, positions = find_header(start, names, OPTIONAL_COLUMNS, path.name)
    header = next(csv.reader([start.split("\n")[line - 1]], delimiter=separator))
    reader = Engine() if engine.is_spark else engine
    with reading(path):
        cells = reader.connection.read_csv(
            glob.escape(str(tidy)),
            columns={f"c{i}": "VARCHAR" for i in range(len(header))},
            header=False,
            skip=line,
            delim=separator,
            quote='"',
            escape='"',
        )
        rows = cells.select(**{n: trim(cells[f"c{i}"]).nullif("") for n, i in positions.items()})
        rows = rows.filter(ibis.coalesce(*(rows[n] for n in positions)).notnull())
        # Files joined end to end repeat their header.
        first, place = next(iter(positions.items()))
        again = reader.upload({first: [header[place].strip()]})
        rows.anti_join(again, first).to_parquet(copy)
    tidy.unlink()
    return _parquet(engine, copy)


def _tidy_lines(path: Path, tidy: Path) -> str:
    """Copy text with one kind of line end and no lines of spaces, as DuckDB needs it.

    Return its start, in which to look for the header.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as source, tidy.open("wb") as target:
            start = lines = source.read(_CHUNK) + source.readline()
            while lines:
                target.write(re.sub(rb"\n[ \t]+(?=\n|\Z)", b"\n", b"\n" + lines.encode())[1:])
                lines = source.read(_CHUNK) + source.readline()
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise QueteletError(f"Cannot read {path} as UTF-8 text: {error}") from None
    return start
