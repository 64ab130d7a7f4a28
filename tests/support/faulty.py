"""`sekisho` with a judge that fails on demand, as a broken parser might. Run it as a script."""

import os
import signal
import threading
import time

from sekisho.cli.main import main
from sekisho.detect.judge import Judge
from sekisho.gateway.spam import InboundMarker

judge = Judge.judge


def faulty(self, envelope, raw):
    # On one of libmilter's threads, native code would deadlock now and then.
    assert not threading.current_thread().name.startswith("Dummy")
    if b"X-Fault: crash" in raw:
        os.kill(os.getpid(), signal.SIGKILL)
    if b"X-Fault: hang" in raw:
        time.sleep(1000)
    if b"X-Fault: raise" in raw:
        raise ValueError(raw)
    return judge(self, envelope, raw)


Judge.judge = faulty
InboundMarker.headers = lambda self, envelope, raw: [("X-Mark", "yes")] * (b"X-Fault: mark" in raw)
main()
