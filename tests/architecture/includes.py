"""Holds every #include of the product to the table of folders in docs/internals/architecture.md.

A file belongs to the row with the longest folder that holds it. It may include the files of its own
row, of the rows that its row lists under "May use", and of those that they may use in turn. The
rows form no cycle, and neither do the parts of engine/.

usage: includes.py ROOT
"""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Optional

Graph = dict[str, set[str]]

PAGE = "docs/internals/architecture.md"
HEADING = ["Folder", "Its job", "May use"]
FOLDER = re.compile(r"`([\w/]+/)`")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
SOURCE_SUFFIXES = {".h", ".c", ".cpp", ".cu", ".cuh", ".inc"}
NOT_PRODUCT = {"bench", "docs", "samples", "tests"}


def read_table(page: str) -> Graph:
    """Gives the folders that each row lists."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in page.splitlines()]
    if HEADING not in rows:
        raise ValueError(f"{PAGE} has no table with the columns {HEADING}")
    table: Graph = {}
    for row in rows[rows.index(HEADING) + 2:]:
        if not row:
            break
        folder = FOLDER.fullmatch(row[0])
        if folder is None or len(row) != len(HEADING) or folder[1] in table:
            raise ValueError(f"{PAGE} has a malformed or repeated row: {row[0]}")
        table[folder[1]] = set(FOLDER.findall(row[2]))
    return table


def product_files(root: Path) -> list[str]:
    def is_product(folder: Path) -> bool:
        is_build = (folder / "CMakeCache.txt").exists()
        return not is_build and folder.name not in NOT_PRODUCT and not folder.name.startswith(".")

    return sorted(
        str(file.relative_to(root))
        for folder in root.iterdir() if folder.is_dir() and is_product(folder)
        for file in folder.rglob("*") if file.suffix in SOURCE_SUFFIXES)


def included_by(root: Path, file: str) -> Iterator[str]:
    """Gives the project's files that the file includes."""
    for name in INCLUDE.findall((root / file).read_text(encoding="utf-8")):
        places = (os.path.join(folder, name) for folder in (os.path.dirname(file), "", "include"))
        found = next((place for place in places if (root / place).is_file()), None)
        if found is not None:
            yield os.path.normpath(found)


def row_of(table: Graph, file: str) -> Optional[str]:
    holders = [folder for folder in table if file.startswith(folder)]
    return max(holders, key=len) if holders else None


def reachable(graph: Graph, start: str) -> set[str]:
    found, pending = {start}, [start]
    while pending:
        new = graph.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def engine_part(file: str) -> str:
    """A sub-folder of engine/, or a file directly in it."""
    return "/".join(file.split("/")[:2])


def cycle_in(graph: Graph, what: str) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter({node: graph[node] - {node} for node in sorted(graph)}).prepare()
    except graphlib.CycleError as error:
        yield f"{what} form a cycle: " + " -> ".join(reversed(error.args[1]))


def complaints(root: Path) -> Iterator[str]:
    table = read_table((root / PAGE).read_text(encoding="utf-8"))
    files = product_files(root)
    for folder, listed in table.items():
        if not any(file.startswith(folder) for file in files):
            yield f"{folder} has a row but no sources"
        for unknown in sorted(listed - table.keys()):
            yield f"{folder} lists {unknown}, which has no row"
    for folder in sorted({os.path.dirname(file) for file in files if not row_of(table, file)}):
        yield f"{folder}/ has no row"

    engine: Graph = {}
    for file in files:
        row = row_of(table, file)
        for included in included_by(root, file):
            if row is not None and row_of(table, included) not in reachable(table, row):
                yield f"{file} includes {included}, which {row} may not use"
            if file.startswith("engine/") and included.startswith("engine/"):
                engine.setdefault(engine_part(file), set()).add(engine_part(included))
    yield from cycle_in(table, "the rows")
    yield from cycle_in(engine, "the parts of engine/")


if __name__ == "__main__":
    sys.exit("\n".join(complaints(Path(sys.argv[1]))) or 0)
