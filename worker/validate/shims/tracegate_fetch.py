"""Downloads the wheels that a request names, and as many as can be had if not all can. It runs none of them."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path


class UnreachableError(Exception):
    """The index did not answer, so asking for less would not help."""


class Downloader:
    def __init__(self, indexes: list[str], constraints: list[str]) -> None:
        self.options = [*indexes, "--only-binary=:all:", "--retries=1", "--progress-bar=off"]
        self.constraints = Path("constraints.txt").resolve()
        # pip would build a source that a constraint gives the address of.
        self.constraints.write_text("\n".join(line for line in constraints if is_indexed(line)))
        self.accepted: list[str] = []
        self.missed: list[str] = []

    def download(self, lines: list[str], folder: Path) -> bool:
        pip = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check", "--no-input", "--quiet"]
        command = [*pip, *self.options, "--constraint", str(self.constraints), "--dest", str(folder), *lines]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        print(done.stdout, end="")
        if done.returncode and re.search("Retrying|Could not fetch URL|OSError|No module named pip", done.stdout):
            raise UnreachableError
        return done.returncode == 0

    def accept(self, lines: list[str]) -> None:
        """Adds those of the requirements that resolve beside the accepted ones."""
        if not lines or self.download(self.accepted + lines, Path.home() / "trial"):
            self.accepted += lines
        elif len(lines) == 1:
            self.missed += lines
        else:
            self.accept(lines[: len(lines) // 2])
            self.accept(lines[len(lines) // 2 :])


def is_indexed(line: str) -> bool:
    return re.match(r"\w[\w.-]*\s*(\[[^\]]*\])?\s*($|[<>=!~;(])", line) is not None


def main(request: dict[str, list[str]], folder: Path) -> int:
    folder.mkdir()
    is_plain = not request["required"] and not request["optional"]
    runner = [] if is_plain and importlib.util.find_spec("pytest") else ["pytest"]
    tiers = [request["required"], request["optional"], runner, request["build"]]
    downloader = Downloader(request["indexes"], request["constraints"])
    downloader.missed = [line for tier in tiers for line in tier if not is_indexed(line)]
    tiers = [[line for line in tier if is_indexed(line)] for tier in tiers]
    wanted = [line for tier in tiers for line in tier]
    try:
        if wanted and not downloader.download(wanted, folder):
            for tier in tiers:
                downloader.accept(tier)
            if downloader.accepted and not downloader.download(downloader.accepted, folder):
                raise UnreachableError
    except UnreachableError:
        downloader.missed = wanted
    print(f"Fetched {len(os.listdir(folder))} packages.")
    if downloader.missed:
        print("Could not be fetched:", ", ".join(downloader.missed))
    if set(downloader.missed) >= set(wanted) and wanted:
        (folder.parent / "incomplete").touch()
    return int(any(line in request["required"] for line in downloader.missed))


if __name__ == "__main__":
    sys.exit(main(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])))
