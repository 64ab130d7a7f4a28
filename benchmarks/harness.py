"""What every benchmark needs: its options, the data, a stopwatch and Markdown tables."""

import argparse
import lzma
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SEKISHO = Path(sys.executable).with_name("sekisho")
ENRON = "enron-sent.mbox.xz"
ENRON_DOMAINS = ("enron.com", "enron.net", "enron.co.uk", "enrononline.com")


@dataclass(frozen=True)
class Timing:
    cpu: float  # seconds, user and system, with children that have ended
    wall: float  # seconds
    peak_mb: float  # of the largest single process
    result: Any  # a command's standard output, or what a function returned


def parser(description: str | None) -> argparse.ArgumentParser:
    """The options that all benchmarks share. Add your own before `parse_args`."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, required=True, help="the folder that holds the archives")
    options.add_argument("--quick", action="store_true", help="a small run, to see that it works")
    return options


@contextmanager
def workspace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sekisho-benchmark-") as folder:
        yield Path(folder)


def unpack(data: Path, name: str, into: Path) -> Path:
    """Unpack `data/name`: a `.tar.xz` gives its top folder, any other `.xz` the plain file."""
    archive = data / name
    if not archive.is_file():
        sys.exit(f"{archive} is missing: --data must name the folder that holds {name}")
    target = into / name.removesuffix(".xz").removesuffix(".tar")
    if name.endswith(".tar.xz"):
        # Not tarfile, which has no safe extraction in Debian 12's Python.
        target.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "--no-same-owner", "-xf", archive, "-C", target], check=True)
        members = list(target.iterdir())
        return members[0] if len(members) == 1 else target
    with lzma.open(archive) as packed, target.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return target


def write_mbox(path: Path, messages: Iterable[bytes]) -> Path:
    with path.open("wb") as mbox:
        for raw in messages:
            quoted = re.sub(rb"(?m)^(>*From )", rb">\1", raw)
            mbox.write(b"From - Thu Jan  1 00:00:00 1970\n" + quoted.removesuffix(b"\n") + b"\n\n")
    return path


def run(*command: str | Path, stdin: Path | None = None, env: Mapping[str, str] | None = None) -> Timing:
    """Time a command. If it fails, end the benchmark with its error output."""
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        Path(stdin or os.devnull).open("rb") as source,
    ):
        began = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=source, stdout=output, stderr=errors, env={**os.environ, **(env or {})}
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{errors.read().decode(errors='replace')}{command[0]} failed: {process.returncode}")
        text = output.read().decode(errors="replace")
    return Timing(usage.ru_utime + usage.ru_stime, wall, _megabytes(usage), text)


def sekisho(home: Path, *arguments: str | Path, stdin: Path | None = None) -> Timing:
    """Time the product's command line on the site in `home`."""
    return run(SEKISHO, *arguments, stdin=stdin, env={"SEKISHO_HOME": str(home)})


def init_site(home: Path, domains: Iterable[str]) -> Path:
    sekisho(home, "init", *(word for domain in domains for word in ("--domain", domain)))
    return home


def call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Timing:
    """Time a function. The peak is this process's so far: measure memory with `run` where it matters."""
    cpu, began = _cpu_so_far(), time.perf_counter()
    result = function(*arguments, **keywords)
    wall = time.perf_counter() - began
    return Timing(_cpu_so_far() - cpu, wall, _megabytes(resource.getrusage(resource.RUSAGE_SELF)), result)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table. Format the numbers first."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell).replace("|", r"\|") for cell in row) + " |", flush=True)


def _cpu_so_far() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
