"""The three diffusion attacks as tests/reference has them, on the harness's float32 models."""

from bench import load_classifier
from tests.reference import guided, semdiff
from tests.reference.sampling import Ddim


def rounds_of(name, harness, victim, trained):
    """A function from a batch to the plain version's rounds."""
    task, p = harness.task, harness.choose("attack", name).plugin()
    generator = harness.models.generator(exact=True)
    ddim = Ddim(generator.unet, generator.alphas, generator.timesteps, generator.clip)
    auxiliary = load_classifier(task.auxiliary).to(harness.models.device)
    return {
        "semdiff": lambda cases: semdiff.search(ddim, victim, auxiliary, trained, cases, p),
        "advdiff": lambda cases: guided.advdiff(ddim, victim, cases, p),
        "advdiffuser": lambda cases: guided.advdiffuser(ddim, victim, cases, p, task.margin),
    }[name]
