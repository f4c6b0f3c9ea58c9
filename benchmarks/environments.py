"""Install each peer, on first use, into an environment apart from csom's."""

import functools
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import ROOT
from benchmarks.tables import log


class Unavailable(Exception):
    """A peer or a data set cannot be used here; the message says why."""


@dataclass(frozen=True)
class Package:
    """What pip needs to be told to install one peer."""

    requirement: str
    first: tuple[str, ...] = ()  # installed beforehand, without the flags
    flags: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    python: str | None = None  # None: the version that runs the benchmark


PACKAGES = {
    "numpy": Package("numpy", first=("scipy", "threadpoolctl")),
    "faiss": Package("faiss-cpu==1.16.1", first=("scipy", "threadpoolctl")),
    # It asks for Python 3.12 but runs on 3.11.
    "fastersom": Package(
        "fastersom==0.6.0",
        first=("torch==2.13.0", "numpy", "tqdm"),
        flags=("--ignore-requires-python", "--no-deps"),
    ),
    "python-som": Package("python-som==0.8.0", first=("numba",)),
    "xpysom": Package("xpysom==1.0.7"),
    "minisom": Package("minisom==2.3.6"),
    # With nvcc on the PATH its build silently leaves out the core; a dead CUDAHOME hides nvcc.
    "somoclu": Package(
        "somoclu==1.7.6",
        first=("numpy", "setuptools", "wheel"),
        flags=("--no-build-isolation",),
        variables={"CUDAHOME": os.devnull},
    ),
    "sparse-som": Package("sparse-som==0.6.2", first=("threadpoolctl",)),
    "susi": Package("susi==1.4.3"),
    "numbasom": Package("numbasom==0.1.0"),
    "chi-som": Package("chi-som==1.1.1", python="3.13"),
}


def python_with(name: str | None) -> Path:
    """Return an interpreter that can import the named peer, or csom when the name is None."""
    if name is None:
        return Path(sys.executable)
    outcome = _install_once(name)
    if isinstance(outcome, Unavailable):
        raise outcome
    return outcome


def last_line(output: str) -> str:
    """Return the end of a failed command's output, which usually names the cause."""
    lines = output.strip().splitlines()
    return lines[-1][:200] if lines else "no message"


@functools.cache
def _install_once(name: str) -> Path | Unavailable:
    """Remember failures too, so that a broken peer costs one attempt per run."""
    try:
        return _install(PACKAGES[name])
    except Unavailable as error:
        return error


def _install(package: Package) -> Path:
    home = ROOT / (f".venv-peers-{package.python}" if package.python else ".venv-peers")
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    receipt = home / f"{package.requirement}.installed"
    if receipt.exists():
        return python
    log(f"installing {package.requirement} into {home.name}")
    if not python.exists():
        _create(home, package.python)
        (home / ".gitignore").write_text("*\n")
    pip = [python, "-m", "pip", "install", "--quiet"]
    if package.first:
        _run([*pip, *package.first])
    _run([*pip, *package.flags, package.requirement], package.variables)
    receipt.touch()
    return python


def _create(home: Path, version: str | None) -> None:
    base = _find_python(version) if version else sys.executable
    if base:
        _run([base, "-m", "venv", home])
    elif shutil.which("micromamba"):
        _run(["micromamba", "create", "-yp", home, "-c", "conda-forge", f"python={version}", "pip"])
    else:
        raise Unavailable(f"needs python{version} or micromamba on the PATH")


def _find_python(version: str) -> str | None:
    # A pyenv shim is on the PATH even for an inactive version, so ask it where it leads.
    where = [f"python{version}", "-c", "import sys; print(sys.executable)"]
    try:
        return _run(where, {"PYENV_VERSION": version}).strip()
    except (Unavailable, FileNotFoundError):
        return None


def _run(command: list[str | Path], variables: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        command, env=os.environ | (variables or {}), capture_output=True, text=True
    )
    if done.returncode:
        raise Unavailable(f"could not be installed: {last_line(done.stderr)}")
    return done.stdout
