"""The baseline: one attack's rows, as a careful researcher's script would make them.

It borrows the harness's loaders, in float32, and its cases. The rest is tests/reference.
"""

import io
import json
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import scipy.linalg
import torch
from cleanfid import fid
from cleanfid.resize import make_resizer
from PIL import Image

from bench import Batch, ClassifierSpec, load_classifier, to_floats, to_pixels
from bench.models.gan import load_gan
from bench.models.weights import unpack
from bench.pipeline.metrics import shipped_name
from bench.tasks.load import load_task
from tests.reference import diffusion_attack, guided, semdiff, ugan
from tests.reference.sampling import Ddim, first_successes, randn
from tests.workbench import Workbench

BATCH = 16
INCEPTION = {
    "hub": "timm/inception_v3.tv_in1k",
    "revision": "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
}


def plain_ddim(harness):
    generator = harness.models.generator(exact=True)
    return Ddim(generator.unet, generator.alphas, generator.timesteps, generator.clip)


def rounds_of(name, harness, victim, trained=None):
    """A function from a batch to the plain version's rounds."""
    task, device = harness.task, harness.models.device
    choice = harness.choose("attack", name)
    p = choice.plugin()
    auxiliary = load_classifier(task.auxiliary).to(device) if "auxiliary" in p.uses() else None
    if name == "ugan":
        gan = load_gan(task.gan, len(task.classes), task.size).to(device)
        return lambda cases: ugan.search(gan, victim, auxiliary, cases, p)
    ddim = plain_ddim(harness)
    weights = trained or harness.tensors(choice)
    return {
        "semdiff": lambda cases: semdiff.search(ddim, victim, auxiliary, weights, cases, p),
        "advdiff": lambda cases: guided.advdiff(ddim, victim, cases, p),
        "advdiffuser": lambda cases: guided.advdiffuser(ddim, victim, cases, p, task.margin),
        "diffusion-attack": lambda cases: diffusion_attack.attack(
            auxiliary, victim, cases, ddim.sample(randn(cases, *cases.clean.shape[1:])), p
        ),
    }[name]


def jpeg(images):
    files = [io.BytesIO() for _ in images]
    for pixels, file in zip(to_pixels(images), files, strict=True):
        Image.fromarray(pixels).save(file, "JPEG", quality=75, subsampling="4:2:0")
    return to_floats(np.stack([np.array(Image.open(file)) for file in files]), images.device)


def main(name, n, seed):
    harness = Workbench(load_task(Path(__file__).with_name("task.toml")), "auto")
    task, device = harness.task, harness.models.device
    victim, judge, inception = (
        load_classifier(spec).to(device)
        for spec in (
            task.victims["resnet50"],
            task.judges["dinov2"],
            ClassifierSpec(**INCEPTION, size=299),
        )
    )
    real = task.artifact(shipped_name(harness.choose("metric", "fid")))
    real = unpack(real)["vectors"].double().numpy()
    real_mean, real_covariance = real.mean(0), np.cov(real.T)
    resize, sqrtm = make_resizer("PIL", False, "bicubic", (299, 299)), scipy.linalg.sqrtm
    cases = harness.cases(seed, n)
    batches = [Batch.of(cases[start : start + BATCH], device) for start in range(0, n, BATCH)]

    def scored(images):
        rows, features = [], []
        for batch, each in zip(batches, images, strict=True):
            fooled, under_jpeg = (victim(x).argmax(1) == batch.target for x in (each, jpeg(each)))
            valid = judge(each).argmax(1) == batch.source
            rows.append(torch.stack([fooled, under_jpeg, fooled & valid], 1))
            resized = torch.from_numpy(np.stack([resize(pixels) for pixels in to_pixels(each)]))
            features.append(inception.features(resized.to(device).permute(0, 3, 1, 2) / 255))
        features = torch.cat(features).double().cpu().numpy()
        # clean-fid passes an argument that SciPy 1.18 has dropped.
        with patch("scipy.linalg.sqrtm", lambda matrix, disp=False: (sqrtm(matrix), 0)):
            fid.frechet_distance(features.mean(0), np.cov(features.T), real_mean, real_covariance)
        fid.kernel_distance(features, real)
        return torch.cat(rows).tolist()

    scored([batch.clean for batch in batches])
    rounds = rounds_of(name, harness, victim)
    attack_start = time.perf_counter()
    images = [first_successes(rounds(batch), victim, batch, task.margin) for batch in batches]
    attack_end = time.perf_counter()
    verdicts = scored(images)
    # What a script for the whole table would do only once is left out of `own`.
    timing = {"attack": attack_end - attack_start, "own": time.perf_counter() - attack_start}
    print(json.dumps(timing | {"verdicts": verdicts}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
