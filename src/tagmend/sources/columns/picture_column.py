"""A column of paths to pictures, which count from the folder of the file that names them."""

from bisect import bisect_right
from pathlib import Path

from tagmend.data.pictures import Picture, PictureColumn
from tagmend.sources.folders.shards import Shards
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.formats.table import Table, cell_text
from tagmend.wording import STANDARD_INPUT


def read_pictures(table: Table, column: PictureColumn) -> list[Picture]:
    pictures, folders = [], dict[Path, Path]()
    for row, cell in enumerate(table.columns[column.name]):
        if isinstance(cell, list) and len(cell) <= 1:
            cell = cell[0] if cell else None
        if isinstance(cell, list | dict | bytes):
            problem = "must hold the path of one picture. Save each as a file, and name it there."
            raise table.error(row, column.name, problem)
        if (file := _file_of(table, row)) not in folders:
            folders[file] = Path.cwd() if file.name == STANDARD_INPUT else file.absolute().parent
        pictures.append(Picture(cell_text(cell), folders[file], column))
    return pictures


def _file_of(table: Table, row: int) -> Path:
    if isinstance(table, FolderTable):
        return table.documents[row].path
    if isinstance(table, Shards):
        return table.shards[bisect_right(table.starts, row) - 1].file.path
    return table.file.path
