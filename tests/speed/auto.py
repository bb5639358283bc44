"""`auto` beside the reference AutoAttack, untargeted at 8/255.

python -m tests.speed.auto DATA runs it on the robust model and labelled real CIFAR-10 images.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from pyautoattack import AutoAttack

from bench import Batch, Context, to_floats
from bench.compute.attack import attempt
from bench.interface.adaptive import Adaptive
from bench.interface.decision import Decision
from bench.pipeline.cases import listed_cases, make_cases
from bench.store.store import Store
from bench.tasks.load import load_task
from tests.defenses.shams import ScaledLogits
from tests.speed.comparison import HEADER, Comparison
from tests.workbench import Workbench


def comparisons(n, precisions, data=None):
    task = load_task("cifar10:targets=none")
    robust = task.changed({"victims": {"robust": task.robust}})
    yield from compare("auto, robust model", robust, None, n, precisions, data)
    if not data:
        yield from compare("auto, scaled logits", task, ScaledLogits(), n, precisions, data)


def compare(work, task, sham, n, precisions, data):
    with tempfile.TemporaryDirectory() as folder:
        exact = Workbench(task, "auto", store=Store(folder))
        planned = listed_cases(task, 0, data, False).first(n) if data else exact.planner.cases(0, n)
        cases, device = make_cases(planned, exact.store, exact.machine), exact.models.device
        batch, (spec, *_) = Batch.of(cases, device), task.victims.values()

        def defended(harness):
            victim = harness.models.classifier(spec, exact=False)

            def plain(images):
                return Decision(victim(images))

            return sham.defend(plain, None) if sham else plain

        real = defended(exact)

        def measured(attack):
            start, images = time.perf_counter(), attack()
            assert 255 * (images - batch.clean).abs().max() < 8.001
            correct = int((real(images).logits.argmax(1) == batch.source).sum())
            return time.perf_counter() - start, correct

        def reference():
            suite = AutoAttack(lambda x: real(x).logits, eps=8 / 255, seed=0, device=device)
            return suite.run_standard_evaluation(batch.clean, batch.source, batch_size=n)[0]

        their_seconds, theirs = measured(reference)
        for precision in precisions:
            harness = Workbench(task, "auto", precision, store=exact.store)
            models, victim = harness.models, exact.models.classifier(spec, exact=True)
            adaptive = sham and Adaptive(real, defended(harness), 0, victim, batch.clean[:8])
            context = Context(models, task, spec, ["victim"], adaptive=adaptive)
            context.undefended, context.decide(batch.clean[:1])  # Neither side's loading is timed.

            def auto(harness=harness, context=context):
                attack = harness.choose("attack", "auto").plugin()
                done = attempt(attack, cases, context, harness.models)
                ordered = sorted(done, key=lambda each: each.case.index)
                return torch.cat([to_floats(each.pixels[None], device) for each in ordered])

            seconds, ours = measured(auto)
            note = f"Still correct: {theirs} and {ours} of {n}."
            yield Comparison(work, "pyautoattack", precision, their_seconds, seconds, 2, note)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-n", type=int, default=100)
    options = parser.parse_args()
    print(HEADER, *comparisons(options.n, ["float32"], options.data), sep="\n")
