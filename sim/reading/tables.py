"""The one reader of tables: delimited text, Excel, Parquet and TensorBoard's event files."""

import io
import warnings
import zipfile
from pathlib import Path

import pandas as pd

from ..errors import InputError, unknown_name
from .delimited import read_delimited
from .errors import listed
from .formats import check_bytes, decoding, open_text, suffix
from .sheet import Expected, Sheet

# The libraries read these two formats in Python, at a few megabytes a second.
MAX_SLOW_BYTES = 200_000_000
# An event file frames each record with its length and two checksums.
_FRAME_BYTES = 16


def read_table(path: Path, expected: Expected) -> Sheet:
    """The table in a file, which is taken for delimited text unless its name shows another format."""
    if reader := _READERS.get(suffix(path)):
        check_bytes("The file has", path.stat().st_size, expected.max_bytes)
        return reader(path, expected)
    with open_text(path, expected.max_bytes) as (file, lines):
        return read_delimited(path, file, lines, expected)


def frame_sheet(path: Path, frame: pd.DataFrame) -> Sheet:
    """A data frame as a sheet. Its index becomes the first columns, unless it only counts the rows."""
    if frame.empty:
        raise InputError("It has no rows of numbers. Export it again.")
    if frame.columns.nlevels > 1:
        raise InputError("Its columns have several levels of names. Keep one agent's, with one name each.")
    if any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame))):
        names = ["" if name is None or name in frame.columns else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    rows = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
    return Sheet(path, [str(name).strip() for name in frame.columns], rows, unit="row")


def _parquet(path: Path, expected: Expected) -> Sheet:
    with decoding("Parquet", "Save it again."):
        from pyarrow.parquet import ParquetFile

        with ParquetFile(path) as file:
            about = file.metadata
            expected.check_size(about.num_rows, file.schema_arrow.names, about.num_columns)
            unpacked = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
            check_bytes("The file unpacks to", unpacked, expected.max_bytes)
            return frame_sheet(path, file.read().to_pandas())


def _workbook(path: Path, expected: Expected) -> Sheet:
    """The table on the chosen worksheet, or on the only one with numbers. Its header is found as in text."""
    with decoding("Excel", "Save it as .xlsx."), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(path) as archive:
            check_bytes("The file unpacks to", sum(x.file_size for x in archive.infolist()), MAX_SLOW_BYTES)
        pages = pd.read_excel(path, None, header=None, engine="openpyxl", dtype=object, na_filter=False)
    texts = {str(name): page.to_csv(header=False, index=False) for name, page in pages.items()}
    tables = [name for name, page in pages.items() if page.map(_is_numeric).any(axis=1).sum() > 1]
    if not expected.worksheet and len(tables) > 1:
        raise InputError(
            f"Several worksheets hold numbers: {listed(tables)}. Save one as a file of its own or, for a "
            "log, name it with --sheet."
        )
    name = expected.worksheet or (tables[0] if tables else max(texts, key=lambda name: len(texts[name])))
    if name not in texts:
        raise unknown_name("worksheet", name, texts)
    return read_delimited(path, io.StringIO(texts[name], newline=None), texts[name].count("\n"), expected)


def _is_numeric(cell: object) -> bool:
    return isinstance(cell, int | float)


def _events(path: Path, _: Expected) -> Sheet:
    """Every scalar of a TensorBoard event file, with its step and its tag."""
    check_bytes("The file has", size := path.stat().st_size, MAX_SLOW_BYTES)
    rows, read = [], 0
    with decoding("TensorBoard", "Export its scalars as CSV."):
        from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
        from tensorboard.compat.proto.event_pb2 import Event  # pyright: ignore[reportAttributeAccessIssue]
        from tensorboard.util.tensor_util import make_ndarray

        for record in RawEventFileLoader(str(path.resolve())).Load():
            event, read = Event.FromString(record), read + len(record) + _FRAME_BYTES
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    rows.append((event.step, value.tag, value.simple_value))
                elif value.HasField("tensor") and not value.tensor.tensor_shape.dim:
                    rows.append((event.step, value.tag, make_ndarray(value.tensor).item()))
    # The loader stops at a bad record without a word.
    if read != size:
        raise InputError(f"Only {read:,} of its {size:,} bytes are TensorBoard events. Is it cut short?")
    return frame_sheet(path, pd.DataFrame(rows, columns=["step", "tag", "value"]))


_READERS = {
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".xlsx", ".xlsm"), _workbook),
    ".tfevents": _events,
}
