#!/usr/bin/env python3
"""Installs Sekisho in .venv in this checkout, unless it is there already, and runs one of:

python3 scripts/run.py demo [--web] [--ja]
python3 scripts/run.py test [pytest's arguments]
python3 scripts/run.py lint
"""

# An old Python must get as far as the version check: keep the syntax and the imports up here plain.
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
RECORD = VENV / "sekisho-installed.json"
UNFINISHED = "unfinished"
OLDEST_PYTHON = (3, 11)
LINTERS = ("ruff check", "ruff format --check", "mypy", "lint-imports")


def say(text):
    print(text, file=sys.stderr, flush=True)


def succeeds(*command, **options):
    try:
        return subprocess.run(command, cwd=ROOT, **options).returncode == 0
    except OSError:
        return False


def can_compile(*headers):
    """Whether pip would find a C compiler, Python's headers and these."""
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")
    source = "".join(f"#include <{header}>\n" for header in ("Python.h", *headers))
    arguments = ["-E", "-I", sysconfig.get_path("include"), "-"]
    return succeeds(*compiler, *arguments, input=source.encode(), capture_output=True)


def make_environment():
    say(f"Making {VENV}")
    if VENV.exists():
        shutil.rmtree(VENV)
    if succeeds(sys.executable, "-m", "venv", VENV, capture_output=True):
        return
    # Debian and Ubuntu ship ensurepip apart from Python. The system's pip, if there is one, does as well.
    if not (
        succeeds(sys.executable, "-m", "venv", "--without-pip", VENV)
        and succeeds(sys.executable, "-m", "pip", "--version", capture_output=True)
        and succeeds(sys.executable, "-m", "pip", "--python", PYTHON, "install", "--quiet", "pip")
    ):
        shutil.rmtree(VENV, ignore_errors=True)
        package = f"python3.{sys.version_info.minor}-venv"
        sys.exit(f"Cannot make {VENV} with pip in it. On Debian or Ubuntu: sudo apt-get install {package}")


def pip_install(*arguments):
    return succeeds(PYTHON, "-m", "pip", "install", "-qq", "--prefer-binary", "--no-compile", *arguments)


def install_extra(name):
    import tomllib

    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    wheels_only = ["--only-binary=:all:"] if name == "pst" and not can_compile() else []
    return pip_install(*wheels_only, *extras[name])


def installed_parts(fingerprint):
    """What .venv holds already. One that is broken, or was left half installed, is made anew."""
    try:
        record = json.loads(RECORD.read_text())
    except (OSError, ValueError):
        record = {}
    if record.get("fingerprint") == fingerprint and PYTHON.exists():
        return record["parts"]
    usable = f"import pip, sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"
    if record.get("fingerprint") == UNFINISHED or not succeeds(PYTHON, "-c", usable, capture_output=True):
        make_environment()
    return []


def install(needed=(), optional=()):
    """Install the project and these extras. An optional one that fails is tried again the next time."""
    import fcntl

    with (ROOT / "pyproject.toml").open("rb") as project:
        fcntl.flock(project, fcntl.LOCK_EX)  # a second run waits for the first
        fingerprint = hashlib.sha256(os.fsencode(ROOT) + project.read()).hexdigest()
        parts = installed_parts(fingerprint)
        missing = [part for part in ("sekisho", *needed, *optional) if part not in parts]
        if not missing:
            return
        RECORD.write_text(json.dumps({"fingerprint": UNFINISHED}))
        for part in missing:
            is_base = part == "sekisho"
            say("Installing Sekisho; this takes a few minutes, once" if is_base else f"Installing .[{part}]")
            if pip_install("--editable", ROOT) if is_base else install_extra(part):
                parts.append(part)
            elif part in optional:
                say(f"Going on without .[{part}]: its tests will skip")
            else:
                sys.exit("The installation failed; pip gives the cause above. Run this again to retry.")
        # pip would compile on one core, and compile the libraries' own tests too.
        compiling = ["-m", "compileall", "-qq", "-j0", "-x", r"/site-packages/.*/tests/", VENV / "lib", "src"]
        succeeds(PYTHON, "-W", "ignore", *compiling)
        RECORD.write_text(json.dumps({"fingerprint": fingerprint, "parts": parts}))


def testable_extras():
    return ["postgresql", "dask", "pst", *(["milter"] if can_compile("libmilter/mfapi.h") else [])]


def become(*arguments):
    """Replace this process, so that signals and the exit status are the command's own."""
    os.execv(PYTHON, [str(PYTHON), "-m", *arguments])


def demo(arguments):
    install()
    become("sekisho", "demo", *arguments)


def test(arguments):
    install(["test"], testable_extras())
    os.chdir(ROOT)
    become("pytest", "--numprocesses=2", "--dist=worksteal", *arguments)


def lint(_):
    install(["test", "dask", "lint"])
    passed = [succeeds(VENV / "bin" / name, *options) for name, *options in map(str.split, LINTERS)]
    sys.exit(not all(passed))


def main(name=None, *arguments):
    commands = {"demo": demo, "test": test, "lint": lint}
    if name not in commands:
        say(__doc__.rstrip())
        sys.exit(0 if name in ("-h", "--help") else 2)
    if sys.version_info < OLDEST_PYTHON:
        found = sys.version.split()[0]
        sys.exit(f"Sekisho needs Python 3.11 or later; this is {found}. Try: python3.11 {sys.argv[0]} {name}")
    if os.name != "posix":
        sys.exit("Sekisho needs Linux or another Unix. On Windows, use WSL.")
    try:
        commands[name](arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Cannot set up {VENV}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
