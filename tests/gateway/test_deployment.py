"""What can be checked of the systemd and Docker files without running either."""

import shutil
import subprocess
import sys

import pytest
import yaml
from support.postfix import CONFIG, Postfix

from sekisho.settings.loader import load_settings

DOCKER = CONFIG.with_name("docker")


def test_the_systemd_unit_is_valid_and_confined(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs Debian's package systemd")
    unit = tmp_path / "sekisho.service"
    text = (CONFIG / "systemd/sekisho.service").read_text() + (
        CONFIG / "systemd/postfix-milter.conf"
    ).read_text()
    unit.write_text(text.replace("/opt/sekisho/bin/sekisho", sys.executable))
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verified.returncode == 0 and "sekisho" not in verified.stderr
    exposure = ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit]
    assert subprocess.run(exposure, capture_output=True).returncode == 0


def test_the_containers_agree_on_their_addresses():
    services = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
    ours, theirs = (services[name]["networks"]["mail"]["ipv4_address"] for name in ("sekisho", "postfix"))
    gateway = load_settings(DOCKER / "sekisho.yaml").gateway
    folder = Postfix(0, None).folder
    try:
        subprocess.run([DOCKER / "configure-postfix", CONFIG / "postfix", folder / "etc"], check=True)
        shown = [
            subprocess.run(["postconf", "-c", folder / "etc", o], capture_output=True) for o in ("-n", "-M")
        ]
    finally:
        shutil.rmtree(folder)
    main, master = (result.stdout.decode() for result in shown)
    assert not any(result.stderr for result in shown)
    assert f"content_filter = sekisho:[{ours}]:{gateway.proxy.rpartition(':')[2]}" in main
    assert f"\n{gateway.relay} inet" in master and f"mynetworks={ours} " in master
    assert gateway.relay.startswith(f"{theirs}:") and f"{theirs}/32" in gateway.peers
