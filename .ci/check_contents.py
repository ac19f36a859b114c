"""Checks the wheel against the checkout. It runs where the wheel is installed."""

import ast
import re
import subprocess
import sys
import zipfile
from importlib.metadata import packages_distributions, requires
from pathlib import Path

# Their versions are for these libraries to choose.
_PART_OF = {"starlette": ["fastapi"], "pydantic_core": ["pydantic"]}


def file_faults(checkout: Path, dist: Path) -> list[str]:
    """The wheel holds the source that git tracks, and nothing else."""
    listing = subprocess.check_output(["git", "-C", checkout, "ls-files", "-z", "src"], text=True)
    tracked = set(listing.split("\0")[:-1])
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        packed = {f"src/{name}" for name in wheel.namelist() if ".dist-info/" not in name}
    return [
        *(f"{name} is packed, but git does not track it." for name in packed - tracked),
        *(f"{name} is missing from the wheel." for name in tracked - packed),
    ]


def import_faults(checkout: Path) -> list[str]:
    """Every import, even one inside a function, is of a library that is declared for users."""
    needs = [need for need in requires("verglas") if not re.search("extra == .(dev|oracle)", need)]
    declared = {_spelt(re.match(r"[\w.-]+", need)[0]) for need in needs}
    providers, faults = packages_distributions() | _PART_OF, []
    for path in (checkout / "src").rglob("*.py"):
        for name in _imported(path) - sys.stdlib_module_names - {"verglas"}:
            if not declared & set(map(_spelt, providers.get(name, [name]))):
                faults.append(
                    f"{path.relative_to(checkout)} imports {name}, which is not a declared dependency."
                )
    return faults


def _imported(path: Path) -> set[str]:
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}


def _spelt(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


if __name__ == "__main__":
    checkout, dist = map(Path, sys.argv[1:])
    sys.exit("\n".join(sorted(file_faults(checkout, dist) + import_faults(checkout))) or None)
