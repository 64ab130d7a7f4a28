import subprocess
import sys

from numba.core.caching import CacheImpl

from sekisho.jit import jit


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
