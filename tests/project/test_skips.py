import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "source",
    [
        "pytest.importorskip('absent', reason='install it')",
        "def test_it(): pytest.skip('install it')",
        "@pytest.mark.skip(reason='install it')\ndef test_it(): pass",
        "def test_it(): pytest.xfail('install it')",
    ],
)
def test_no_skips_makes_a_skip_fail_the_run(tmp_path, source):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_one.py").write_text(f"import pytest\n{source}\n")
    (tmp_path / "test_two.py").write_text("def test_other(): pass\n")
    command = [sys.executable, "-m", "pytest", "--no-skips", "-p", "no:hypothesispytest"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED)
    assert "--no-skips:" in done.stdout and "install it" in done.stdout
