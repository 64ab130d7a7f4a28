"""Debian's rspamd as a milter: Bayes with Redis and nothing else, on private sockets."""

import contextlib
import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

# No module, rule or map is loaded. Its resolver is pointed at a socket of ours, which stays silent.
_CONFIG = """
options {{
  filters = ""; disable_monitoring = true; disable_hyperscan = true; tempdir = "{folder}";
  url_tld = "/usr/share/rspamd/effective_tld_names.dat";
  dns {{ nameserver = ["127.0.0.1:{dns}"]; }}
}}
logging {{ type = "file"; filename = "{folder}/log"; level = "notice"; log_format = "verdict: $symbols"; }}
actions {{ reject = 1000; }}
group "statistics" {{ symbols {{ BAYES_SPAM {{ weight = 5; }} BAYES_HAM {{ weight = -3; }} }} }}
classifier "bayes" {{
  tokenizer {{ name = "osb"; }}
  backend = "redis"; servers = "{folder}/redis.sock"; new_schema = true; min_tokens = 11; min_learns = 20;
  statfile {{ symbol = "BAYES_HAM"; spam = false; }}
  statfile {{ symbol = "BAYES_SPAM"; spam = true; }}
}}
worker "controller" {{ bind_socket = "127.0.0.1:{controller}"; secure_ip = "127.0.0.1"; }}
worker "rspamd_proxy" {{
  bind_socket = "{milter} mode=0666"; milter = yes; count = 2;
  upstream "local" {{ default = yes; self_scan = yes; }}
}}
"""


@contextlib.contextmanager
def running(
    folder: Path, milter: str, port: int, ham: Sequence[bytes], spam: Sequence[bytes]
) -> Iterator[list[int]]:
    """Gives the process ids of rspamd and Redis once they have learned. `port` is a free one."""
    if not (shutil.which("rspamd") and shutil.which("redis-server")):
        sys.exit("this benchmark needs Debian's packages rspamd and redis-server")
    folder.mkdir()
    with contextlib.ExitStack() as stack:
        dns = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        dns.bind(("127.0.0.1", 0))
        config = folder / "rspamd.conf"
        config.write_text(
            _CONFIG.format(folder=folder, milter=milter, controller=port, dns=dns.getsockname()[1])
        )
        places = [
            f"--var={name}={folder}" for name in ("DBDIR", "RUNDIR", "LOGDIR", "CONFDIR", "LOCAL_CONFDIR")
        ]
        processes = []
        for command in (
            ["redis-server", "--port", "0", "--unixsocket", folder / "redis.sock", "--save", ""],
            ["rspamd", "--no-fork", "--insecure", "--config", config, *places],
        ):
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, process_group=0)
            stack.enter_context(process)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)  # asked to stop, its workers linger
            processes.append(process)
        for kind, messages in (("ham", ham), ("spam", spam)):
            for raw in messages:
                _learn(port, kind, raw, processes[1])
        yield [process.pid for process in processes]


def classified(folder: Path) -> int:
    """How many messages got a Bayes symbol: the proof that it did the work."""
    return sum("verdict: " in line and "BAYES_" in line for line in (folder / "log").read_text().splitlines())


def _learn(port: int, kind: str, raw: bytes, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        try:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("POST", f"/learn{kind}", raw)
                connection.getresponse().read()
                return
        except ConnectionRefusedError:
            time.sleep(0.2)
    sys.exit("rspamd did not start")
