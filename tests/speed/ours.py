"""`bench run`, with a sample every few milliseconds of whose code is running."""

import json
import sys
import threading
import time
from collections import Counter

# A stack with any of these in it is at work that a plain script would have to do too.
LOADING = ("<frozen importlib", "bench/models/backbones", "bench/models/generators")
SCIENCE = ("/attacks/", "/defenses/", "/metrics/", "bench/models/", "/torch/")


def owner(frame):
    files = []
    while frame:
        files.append(frame.f_code.co_filename)
        frame = frame.f_back
    stack = " ".join(files)
    if any(part in stack for part in LOADING):
        return "loading"
    return "harness" if "diagnose" in stack or not any(p in stack for p in SCIENCE) else "work"


def sample(thread, seconds):
    last = time.perf_counter()
    while True:
        time.sleep(0.02)
        now = time.perf_counter()
        seconds[owner(sys._current_frames().get(thread))] += now - last
        last = now


if __name__ == "__main__":
    seconds = Counter()
    threading.Thread(target=sample, args=(threading.get_ident(), seconds), daemon=True).start()
    from bench.cli.run import run as command
    from bench.cluster.dispatch import run
    from bench.pipeline.request import Request

    options = command.make_context("run", sys.argv[1:]).params
    results = run(Request.checked({k: v for k, v in options.items() if k in Request.model_fields}))
    rows = {(row.attack, row.defense.label): row for row in results.rows}
    attacks = {
        attack: {
            "attack": sum(entry.record["seconds"] for entry in row.images.entries.values()),
            "verdicts": [
                [plain.success, compressed.success, plain.success and plain.valid]
                for plain, compressed in zip(
                    row.outcomes, rows[attack, "jpeg"].outcomes, strict=True
                )
            ],
        }
        for (attack, defense), row in rows.items()
        if defense == "none" and attack != "worst-case"
    }
    print(json.dumps({"seconds": seconds, "attacks": attacks}))
