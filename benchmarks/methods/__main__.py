"""python -m benchmarks.methods FOLDER SETS@NOISES ... --out DIR"""

import sys
from pathlib import Path
from typing import Literal

import cyclopts

from benchmarks.methods.cases import Encoded, cases_in
from benchmarks.methods.entrants import NAMES, entrant_named
from benchmarks.methods.plots import draw
from benchmarks.methods.runs import Runner
from benchmarks.methods.sets import set_named
from benchmarks.methods.tables import MEASURES, Results, to_markdown
from benchmarks.tables import write_tables
from tagmend import InputError, TagmendError
from tagmend.storage import write_file


def compare(
    folder: Path,
    /,
    *grids: str,
    out: Path,
    methods: str = "all",
    seeds: int = 3,
    candidates: Literal[1, 2, 3] = 3,
    encoder: str = "auto",
    page: Path | None = None,
) -> None:
    """Compare methods on equal terms. Run it again to go on after a stop.

    Parameters
    ----------
    folder
        Where the data sets are.
    grids
        Sets and noises, as in `aapd,scene@none,ldn:0.4`. A noise is `given` (the set's own tags),
        `none` (the true ones), or `ldn`, `ccn`, `extra` or `missing` with a rate.
    out
        The folder for tables.md, the plots and each finished run.
    methods
        Names with commas between; `all`; your own as `module:Class` or `file.py:Class`.
    seeds
        How many. A seed sets the noise, the held-out rows and the method's own draws.
    candidates
        How many settings of each method are tried.
    encoder
        The features of texts: `auto` for TF-IDF, or a sentence encoder such as `minilm`.
    page
        A Markdown page that gets the main tables, with the plots in `images` beside it.
    """
    if not grids or seeds < 1:
        raise InputError("Give at least one seed and one grid, such as aapd@ldn:0.4.")
    names = [n for name in methods.split(",") for n in (NAMES if name == "all" else [name])]
    entrants = [entrant_named(name, candidates) for name in dict.fromkeys(names)]
    if len({entrant.name for entrant in entrants}) < len(entrants):
        raise InputError("Two of the methods have one name. Rename your class, or leave one out.")
    tables = list(map(cases_in, grids))
    cases = dict.fromkeys(case for table in tables for case in table)
    sets = {name: Encoded(set_named(folder, name), encoder) for name in {c.set for c in cases}}

    results = Results(Runner(out / "runs").all_runs(entrants, cases, sets, seeds))
    write_file(out / "tables.md", f"{to_markdown(results, tables, MEASURES)}\n".encode())
    draw(results, out)
    main_tables = to_markdown(results, tables, ["micro_f1"])
    print(main_tables)
    if page:
        write_tables(page, main_tables, "methods")
        (page.parent / "images").mkdir(exist_ok=True)
        draw(results, page.parent / "images")


if __name__ == "__main__":
    try:
        cyclopts.run(compare)
    except TagmendError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
