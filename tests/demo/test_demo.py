import os
import re
import signal
import subprocess
import sys

import httpx
import pytest
from support.console import select, submit

from sekisho.demo import story
from sekisho.errors import SekishoError

DEMO = [sys.executable, "-m", "sekisho", "demo"]


def test_the_demo_holds_releases_and_leaves_nothing(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path), "SEKISHO_HOME": str(tmp_path / "home")}
    done = subprocess.run(DEMO, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"made up.*HELD for john.mills@\S+ .*\n +- .*once and unchanged", done.stdout, re.DOTALL)
    assert list(tmp_path.iterdir()) == []


def test_the_demo_fails_when_nothing_is_held(monkeypatch):
    monkeypatch.setattr(story, "train", lambda site, paths: None)
    with pytest.raises(SekishoError, match="was not held"):
        story.run_demo("en", web=False, show=print)


def test_the_web_demo_prints_addresses_that_work_until_it_is_ended(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [*DEMO, "--web", "--ja"], env=environment, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            told = ""
            while "Ctrl-C" not in told:
                line = demo.stdout.readline()
                assert line, told
                told += line
            link, console = re.findall(r"http://127\.0\.0\.1:\S+", told)
            password = re.search(r"パスワード (\w+)", told)[1]
            with httpx.Client(follow_redirects=True, timeout=90, trust_env=False) as client:
                assert "kato@kitano-kensetsu.example" in client.get(link).text
                queue = submit(client, console + "login", name="admin", password=password)
                assert len(select(queue, "[name=hold]")) == 3
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert list(tmp_path.iterdir()) == []
