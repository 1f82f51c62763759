"""Makes a virtual environment from what was fetched, once, and installs the worktree's projects in it, editable."""

from __future__ import annotations

import importlib.util
import os
import re
import site
import subprocess
import sys
import venv
from pathlib import Path

# What backends that ask git for the version take in its place.
VERSION_VARIABLES = [
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
]


def install(environment: Path, arguments: list[str], version: str | None = None) -> bool:
    pip = importlib.util.find_spec("pip")
    if pip is None or pip.origin is None:
        print("pip is missing. Install it for this Python.")
        return False
    # The host's pip, run by the environment's Python, saves installing one.
    runner = Path(pip.origin).with_name("__pip-runner__.py")
    command = [str(environment / "bin/python"), str(runner if runner.exists() else runner.parent), "install"]
    options = ["--quiet", "--no-index", "--no-deps", "--no-compile", "--no-build-isolation", "--isolated"]
    variables = dict(os.environ, PATH=f"{environment}/bin:{os.environ['PATH']}", PIP_ROOT_USER_ACTION="ignore")
    variables.update((name, version) for name in VERSION_VARIABLES if version)
    return subprocess.run([*command, *options, *arguments], env=variables, check=False).returncode == 0


def create(environment: Path, packages: list[Path]) -> bool:
    venv.create(environment, symlinks=True)
    is_whole = not packages or install(environment, [str(it) for it in packages])
    if not any(it.name.startswith("pytest-") for it in packages):
        # Nothing was to be fetched, or nothing could be: the host's packages stand in.
        hosts = [*site.getsitepackages(), site.getusersitepackages()]
        own = next(environment.glob("lib/*/site-packages"))
        (own / "zz-host.pth").write_text("".join(f"{it}\n" for it in hosts))
        if importlib.util.find_spec("pytest") is None:
            (environment.parent / "no-pytest").touch()
    return is_whole


def version_of(project: Path) -> str:
    """A source archive knows its version. Otherwise a high one meets what dependants ask for."""
    notes = project / "PKG-INFO"
    found = re.search(r"^Version: (\S+)", notes.read_text(errors="replace"), re.M) if notes.is_file() else None
    return found[1] if found else "999.0.0"


def main(fetched: Path, scratch: Path, *projects: Path) -> int:
    environment, packages = scratch / "venv", sorted(fetched.glob("*"))
    is_whole = environment.exists() or create(environment, packages)
    if projects and not packages:
        print("No build backend was fetched, so the tests import the project from its folder.")
        return 0
    for project in projects:
        is_whole &= install(environment, ["--editable", str(project)], version_of(project))
    return int(not is_whole)


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
