"""Stand-ins for parsers that misbehave, to be run in the child process."""

import os
import signal
import time


def echo(data, *arguments):
    print("a library's chatter", flush=True)
    return [os.getpid(), *arguments], data


def spin(data):
    while True:
        pass


def sleep(data):
    time.sleep(1000)


def crash(data):
    os.kill(os.getpid(), signal.SIGSEGV)


def hoard(data):
    return None, bytes(2 << 30)
