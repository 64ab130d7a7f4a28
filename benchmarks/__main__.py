"""Run every benchmark, or those named, one after another. Each runs in a process of its own."""

import subprocess
import sys

from benchmarks import harness

NAMES = (
    *("training", "detection", "cascade", "japanese", "attachments", "crm114", "scale"),
    *("gateway", "policy", "reading", "samples", "store", "pages"),
    *("spam", "review", "review_paper", "review_recall", "review_scale"),
)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--only", choices=NAMES, action="append", help="run just this one; repeatable")
    options = parser.parse_args()
    arguments = ["--data", str(options.data), *(["--quick"] if options.quick else [])]
    failed = []
    for name in options.only or NAMES:
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"These did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
