"""`python tasks.py demo` or `test`, on any system. Each first installs what it needs in .venv."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = (ROOT / ".python-version").read_text().strip()  # the latest that ONNX Runtime is built for
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
# PyTorch no longer has wheels for Intel Macs. There the tests that need it skip.
HAS_PYTORCH = (sys.platform, platform.machine()) != ("darwin", "x86_64")
EXTRAS = ["video", "viewer", "cluster", "export", "dev", *(["train", "maskrcnn"] if HAS_PYTORCH else [])]


def run(program: str, *arguments: str) -> None:
    # Without cached bytecode, every process that a test starts would compile PyTorch anew.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT, env=variables):
        sys.exit(status)


def interpreter() -> list[str]:
    if platform.python_version().startswith(f"{PYTHON}."):
        return [sys.executable]
    command = ["py", f"-{PYTHON}"] if os.name == "nt" else [f"python{PYTHON}"]
    if not shutil.which(command[0]):
        sys.exit(f"nightfuse needs Python {PYTHON}; install it, and run this again")
    return command


def install(name: str, target: str) -> None:
    stamp = ENVIRONMENT / f"installed-{name}"
    if stamp.exists() and stamp.stat().st_mtime > (ROOT / "pyproject.toml").stat().st_mtime:
        return
    if not PROGRAMS.exists() and (status := subprocess.call([*interpreter(), "-m", "venv", ENVIRONMENT])):
        sys.exit(status)
    run("python", "-m", "pip", "install", "--quiet", "--no-compile", "--editable", target)
    stamp.touch()


def demo() -> None:
    install("core", ".")
    run("nightfuse", "demo", "--overwrite")


def test() -> None:
    install("everything", f".[{','.join(EXTRAS)}]")
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("lint-imports", "--no-cache")
    run("mypy")
    run("pytest", "-n", "2", "--dist", "worksteal")


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (demo, test)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    tasks[parser.parse_args().task]()
