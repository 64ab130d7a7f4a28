"""A milter that does nothing: pymilter, shown the same steps as Sekisho's. Usage: SOCKET_PATH"""

import os
import sys

import milter

from sekisho.gateway.milter import PROTOCOL


def negotiate(context, options: list[int]) -> int:
    options[:] = [0, options[1] & PROTOCOL, 0, 0]
    return milter.CONTINUE


def serve(path: str) -> None:
    for step in ("connect", "helo", "envfrom", "envrcpt", "header", "body"):
        getattr(milter, f"set_{step}_callback")(lambda *_: milter.NOREPLY)
    milter.set_eom_callback(lambda _: milter.CONTINUE)
    milter.register("idle", negotiate=negotiate)
    milter.setconn(f"unix:{path}")
    os.umask(0o117)  # for Postfix's group
    milter.main()


if __name__ == "__main__":
    serve(sys.argv[1])
