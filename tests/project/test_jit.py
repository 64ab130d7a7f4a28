import re
import shutil
import subprocess
import sys
from pathlib import Path

from numba.core.caching import CacheImpl

import sekisho
from sekisho.jit import _COMPILED_PACKAGES, jit


def double(number):
    return 2 * number


def test_compiled_code_is_cached():
    assert jit(double).stats.cache_path


def test_compiled_code_runs_where_no_folder_is_writable(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    compiled = jit(double)
    assert compiled(21) == 42 and compiled.stats.cache_path is None


LOOPS = """
import sys
import numpy as np
from sekisho.jit import jit

@jit
def ones(count):
    return np.ones(count)

assert ones(2).tolist() == [1, 1]
print(len(ones.stats.cache_hits), "scipy.linalg" in sys.modules)
assert jit(lambda count: ones(count).sum())(3) == 3
"""


def test_cached_code_is_loaded_without_the_compiler_which_still_works_afterwards(tmp_path):
    script = tmp_path / "loops.py"
    script.write_text(LOOPS)
    subprocess.run([sys.executable, script], check=True)
    for cached in tmp_path.rglob("*lambda*"):
        cached.unlink()
    assert subprocess.check_output([sys.executable, script], text=True) == "1 False\n"


CALLER = """
import numpy as np
from sekisho.detect.signals.standing import has
print(has(np.arange(9), 5), len(has.stats.cache_hits))
"""


def test_a_loop_is_compiled_again_when_one_that_it_calls_has_changed(tmp_path):
    def run():
        return subprocess.check_output([sys.executable, "-c", CALLER], cwd=tmp_path, text=True)

    source = Path(sekisho.__file__).parent
    copy = shutil.copytree(source, tmp_path / "sekisho", ignore=shutil.ignore_patterns("__pycache__"))
    assert [run(), run()] == ["True 0\n", "True 1\n"]
    callee = copy / "learn/postings.py"
    callee.write_text(callee.read_text().replace("    return low\n", "    return low + 1\n"))
    assert run() == "False 0\n"


def test_every_package_with_compiled_loops_is_watched():
    source = Path(sekisho.__file__).parent
    users = (path for path in source.rglob("*.py") if re.search(rb"(?m)^@\w*jit$", path.read_bytes()))
    assert {path.relative_to(source).parts[0] for path in users} == set(_COMPILED_PACKAGES)
