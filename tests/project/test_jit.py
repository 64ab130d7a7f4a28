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
