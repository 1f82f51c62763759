"""Downloads what a request names, and as much as can be had if not all can. It runs none of it."""

from __future__ import annotations

import email
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

# pip builds a source distribution in another process, so one that may start none can only download.
PIP = """
import runpy, sys
def refuse(event, _):
    if event == "subprocess.Popen":
        raise PermissionError("nothing is built while fetching")
sys.addaudithook(refuse)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""
MAX_SOURCES = 32
MAX_PYTHON_MINOR = 30


class UnreachableError(Exception):
    """The index did not answer, so asking for less would not help."""


class Downloader:
    def __init__(self, indexes: list[str], constraints: list[str]) -> None:
        self.home = Path.home()
        self.stubs = Path(tempfile.mkdtemp(dir=self.home))
        # pip refuses extras in a constraint.
        pins = [re.sub(r"^([\w.-]+)\[.*?\]", r"\1", line) for line in constraints if is_indexed(line)]
        (self.home / "constraints.txt").write_text("\n".join(pins))
        self.options = [*indexes, f"--constraint={self.home}/constraints.txt", "--retries=1", "--no-input"]
        self.accepted: list[str] = []
        self.missed: list[str] = []
        self.sources: dict[str, Path | None] = {}
        self.for_sources: list[str] = []

    def pip(self, arguments: list[str], temporary: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-c", PIP, "download", "--quiet", "--disable-pip-version-check"]
        command += [*self.options, *arguments]
        variables = dict(os.environ, TMPDIR=temporary)
        return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)

    def download(self, lines: list[str], folder: Path) -> bool:
        options = ["--only-binary=:all:", f"--find-links={self.stubs}", f"--dest={folder}"]
        done = self.pip([*options, *lines, *self.for_sources], tempfile.gettempdir())
        if done.returncode == 0:
            return True
        lacking = re.search(
            r"No matching distribution found for (\S+)|The user requested \(constraint\) (\S+)", done.stderr
        )
        if re.search("Retrying|Could not fetch URL|OSError|No module named pip", done.stderr):
            print(done.stderr, end="")
            raise UnreachableError
        if lacking and self.download_source(lacking[1] or lacking[2]):
            return self.download(lines, folder)
        if len(lines) <= len(self.accepted) + 1:
            print(done.stderr, end="")
        return False

    def download_source(self, line: str) -> bool:
        """Gets a package that has no wheel. An empty wheel with its metadata lets pip resolve the rest."""
        if line in self.sources or len(self.sources) == MAX_SOURCES:
            return False
        temporary = tempfile.mkdtemp(dir=self.home)
        self.pip(["--no-deps", "--no-clean", f"--dest={temporary}", line], temporary)
        notes = next(Path(temporary).glob("pip-download-*/*/PKG-INFO"), None)
        self.sources[line] = notes and notes.parent
        if notes is None:
            return False
        metadata = email.message_from_string(notes.read_text(errors="replace"))
        name = re.sub(r"[-.]+", "_", metadata["Name"]) + "-" + metadata["Version"]
        needs = metadata.get_all("Requires-Dist") or []
        for listing in [] if needs else notes.parent.glob("**/*.egg-info/requires.txt"):
            needs += listing.read_text().partition("\n[")[0].split()
        fields = [f"{key}: {metadata[key]}" for key in ("Name", "Version")]
        fields += [f"Requires-Dist: {it}" for it in needs if is_indexed(it)]
        with zipfile.ZipFile(self.stubs / f"{name}-py3-none-any.whl", "w") as stub:
            stub.writestr(f"{name}.dist-info/METADATA", "\n".join(["Metadata-Version: 2.1", *fields, ""]))
            stub.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        self.sources[line] = notes.parent.rename(notes.parent.with_name(name))
        self.for_sources += build_requirements(notes.parent.with_name(name))
        return True

    def accept(self, lines: list[str]) -> None:
        """Adds those of the requirements that resolve beside the accepted ones."""
        if not lines or self.download(self.accepted + lines, self.home / "trial"):
            self.accepted += lines
        elif len(lines) == 1:
            self.missed += lines
        else:
            self.accept(lines[: len(lines) // 2])
            self.accept(lines[len(lines) // 2 :])

    def replace_stubs(self, folder: Path) -> None:
        for source in filter(None, self.sources.values()):
            stub = folder / f"{source.name}-py3-none-any.whl"
            if stub.exists():
                stub.unlink()
                shutil.copytree(source, folder / source.name, symlinks=True)


def build_requirements(source: Path) -> list[str]:
    manifest = source / "pyproject.toml"
    text = manifest.read_text(errors="replace") if manifest.is_file() else ""
    listed = re.search(r"""^requires\s*=\s*\[((?:[\s,]|#.*\n|"[^"]*"|'[^']*')*)\]""", text, re.MULTILINE)
    lines = (
        [it[2] for it in re.finditer(r"""(["'])(.+?)\1""", listed[1])] if listed else ["setuptools", "wheel"]
    )
    return [line for line in lines if is_indexed(line)]


def is_indexed(line: str) -> bool:
    return re.match(r"\w[\w.-]*\s*(\[[^\]]*\])?\s*($|[<>=!~;(])", line) is not None


def change_python(least_minor: int) -> None:
    """Starts again under the oldest Python on the PATH that the project accepts, if this one is too old."""
    for minor in range(least_minor, MAX_PYTHON_MINOR):
        program = shutil.which(f"python3.{minor}")
        if program:
            ask = [program, "-c", "import pip, sys; print(sys.executable, end='')"]
            variables = dict(os.environ, PYENV_VERSION=f"3.{minor}")
            found = subprocess.run(ask, env=variables, capture_output=True, text=True, check=False).stdout
            if found:
                os.execv(found, [found, *sys.argv])
    print(f"The project asks for Python 3.{least_minor} or newer. Install one where TraceGate runs tests.")


def main(request_file: Path, folder: Path) -> int:
    request = json.loads(request_file.read_text())
    if request["least_python_minor"] > sys.version_info.minor:
        change_python(request["least_python_minor"])
    folder.mkdir()
    (folder.parent / "python").write_text(sys.executable)
    is_plain = not request["required"] and not request["optional"]
    if is_plain:
        (folder.parent / "undeclared").touch()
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
        downloader.missed += wanted
    downloader.replace_stubs(folder)
    print(f"Fetched {len(os.listdir(folder))} packages.")
    if downloader.missed:
        print("Could not be fetched:", ", ".join(downloader.missed))
    # What the index merely lacks would be lacking again, so that outcome is kept.
    if wanted and set(wanted) <= set(downloader.missed):
        (folder.parent / "incomplete").touch()
    return int(any(line in request["required"] for line in downloader.missed))


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
