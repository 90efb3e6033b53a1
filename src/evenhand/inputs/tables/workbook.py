"""Spreadsheets: xlsx, and the xls and ods that the same library reads."""

from dataclasses import replace

from evenhand.core.errors import UsageError
from evenhand.inputs import limits
from evenhand.inputs.tables import layout
from evenhand.inputs.tables.part import Part


def read_workbook(data: bytes, source: str, notes: list[str]) -> Part:
    """The largest visible sheet, since a cover sheet or a summary often comes first."""
    import fastexcel
    import polars as pl

    try:
        book = fastexcel.read_excel(data)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        ]
        sheets = [sheet for sheet in sheets if sheet.height and sheet.width]
        if not sheets:
            raise UsageError(f"{source} is empty. Check how it was exported.")
        sheet = max(sheets, key=lambda s: (s.visible == "visible", s.height * s.width))
        limits.check_shape(source, sheet.height, sheet.width)
        grid = sheet.to_polars().fill_null("")
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(
            f"{source} is not a spreadsheet that can be read ({reason}). If it is an archive, "
            "unpack it. Otherwise save it as xlsx or CSV, without a password."
        ) from None
    if others := [f"'{other.name}'" for other in sheets if other is not sheet]:
        notes.append(
            f"Read the largest sheet, '{sheet.name}', and not {', '.join(others)}. "
            "To read another, save it as a file of its own."
        )
        source = f"{source}, sheet '{sheet.name}'"
    head = grid.head(layout.SAMPLE_ROWS).rows()
    start = layout.find_header(head)
    layout.note_header(head, start, f"row {start + 1}", notes)
    # A spreadsheet has no type for dates: they are times at midnight.
    body = grid.slice(start + 1).select(pl.all().str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1"))
    numbers = range(start + 2, grid.height + 1)
    (part,) = layout.trim(iter([Part.of(source, head[start], list(body), "row", numbers)]), notes)
    return replace(part, format="xlsx")
