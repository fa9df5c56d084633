"""Each generated file, with what it should hold."""

from pathlib import Path

from docs.reference import commands, library, promises

ROOT = Path(__file__).parents[2]
_NOTICE = "<!-- Written from the code by `make docs`. Edit the docstrings, not this page. -->"


def generated() -> dict[Path, str]:
    pages = {
        "commands": commands.page(),
        "python": library.page(),
        "baselines": library.baselines_page(),
    }
    files = {
        Path(__file__).with_name(f"{name}.md"): "\n\n".join([_NOTICE, *filter(None, blocks)]) + "\n"
        for name, blocks in pages.items()
    }
    return files | {promises.FILE: "".join(f"{line}\n" for line in promises.current())}
