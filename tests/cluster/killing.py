"""Kills one run 50 times: python -m tests.cluster.killing TASK FOLDER."""

import os
import random
import signal
import sys
import threading
from pathlib import Path

import bench
from bench.attacks.advdiff import AdvDiff
from bench.store import upkeep
from bench.store.store import Store

KILLS, CASES = 50, 60
task, folder = sys.argv[1], Path(sys.argv[2])


class Logged(AdvDiff):
    def generate(self, cases, context):
        for output in super().generate(cases, context):
            yield output
            with (folder / "finished").open("a") as log:
                print(output.case, file=log)


def run(cache):
    attack = bench.Keyed(Logged(t_start=599, s_ddim=0.1, passes=2), "logged")
    options = {"n": CASES, "batch_size": 2, "precision": "float32", "cache": folder / cache}
    return bench.run(attack, "jpeg", task=task, **options)


def die_after(writes, seconds):
    """Just before a rename, with the partial file on disk, or a moment later."""

    def watch(event, _):
        nonlocal writes
        if event == "os.rename" and not (writes := writes - 1):
            timer = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGKILL))
            timer.start() if seconds else timer.run()

    sys.addaudithook(watch)


unbroken, dice, stored = run("unbroken"), random.Random(0), {}
(folder / "finished").unlink()
partials = set()
writes = len(list(folder.glob("unbroken/**/*.entry")))
for kill in range(KILLS):
    now = {file: file.read_bytes() for file in folder.glob("cache/**/*.entry")}
    assert stored.items() <= now.items(), "an entry was lost or changed"
    assert not upkeep.damaged_entries(Store(folder / "cache"))
    stored, partials = now, partials | {*folder.glob("cache/**/.*.partial")}
    # Spread over the whole run, so that the last kills fall among the verdicts and metrics.
    due = (writes - 12) * (kill + dice.random()) / KILLS
    point = (max(round(due) - len(now), 1), dice.choice([0, dice.uniform(0, 0.005)]))
    if not (child := os.fork()):
        die_after(*point)
        run("cache")
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL, kill

resumed = run("cache")
finished = (folder / "finished").read_text().split()
assert len(set(finished)) == len(finished) > CASES / 2, "a finished case was generated again"
assert partials, "no kill fell inside a write"
assert not list(folder.glob("cache/**/.*.partial")), "a killed run's partial file was left"
attack = resumed.attack.iloc[-1]
assert (abs(resumed.images(attack).astype(int) - unbroken.images(attack)) > 1).mean() < 0.002
assert list(resumed.n) == [CASES] * 4
print(f"{KILLS} kills")
