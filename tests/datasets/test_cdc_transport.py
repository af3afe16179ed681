import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from quetelet.datasets.cdc_transport import read_columns

TABLE = pd.DataFrame(
    {
        "SEQN": [1.0, 2.0, 93705.0, 4.0, 5.0],
        "VALUE": [0.0, np.nan, -0.1, 1e-30, 123456.789],
        "DRUG": ["ASPIRIN", None, "A; B", "ASPIRIN", None],
    }
)


@pytest.mark.parametrize("rows", range(1, 6))
@pytest.mark.parametrize("names", [["SEQN"], ["VALUE"], ["DRUG", "VALUE", "SEQN"]])
def test_what_readstat_writes_is_read_back_exactly(tmp_path, rows, names):
    table, path = TABLE[names][:rows], tmp_path / "made.xpt"
    pyreadstat.write_xport(table, path, file_format_version=5)
    pd.testing.assert_frame_equal(read_columns(path.read_bytes(), names), table, check_exact=True)


def test_cdcs_own_files_read_as_in_readstat():
    paths = sorted(Path(os.environ.get("QUETELET_DATA", "unset")).glob("*_[DJ].xpt"))
    if not paths:
        pytest.skip("needs CDC's files in QUETELET_DATA")
    for path in paths:
        expected = pyreadstat.read_xport(path, encoding="latin1")[0].replace("", None)
        found = read_columns(path.read_bytes(), expected.columns)
        pd.testing.assert_frame_equal(found, expected, check_exact=True, check_dtype=False)
