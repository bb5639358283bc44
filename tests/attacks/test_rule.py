"""Training from real images, and Asyrp's LPIPS rule."""

import pyiqa
import pytest
import torch
import torchvision

from bench import BenchError
from bench.attacks.semdiff.rule import by_lpips
from bench.metrics.iqa import loading
from bench.models.diffusion import Diffusion
from tests import tiny
from tests.models.stand_ins import variant


def test_the_rule_takes_the_first_timesteps_past_its_thresholds(set_up, monkeypatch):
    _, batch, context = set_up("advdiff")
    cases = batch()

    def inversion(self, x):
        for t in (100, 200, 300, 400):
            yield t, x + 2 * t / 330, x + 2 * t / 1000

    monkeypatch.setattr(Diffusion, "inversion", inversion)

    def rule(similarity, *asked):
        def distance(moved, clean):
            return (moved - clean).mean((1, 2, 3))

        return by_lpips(context.generator, [cases], distance, similarity, asked)

    assert rule(1.0, "t_edit", "t_boost") == {"t_edit": 400, "t_boost": 400}
    assert rule(0.9, "t_edit") == {"t_edit": 300}
    with pytest.raises(BenchError, match=r"never reaches 0\.66"):
        rule(2.0, "t_edit")


def test_attributes_train_on_inverted_images_with_timesteps_from_real_lpips_code(
    run, own_task, tmp_path, weights, monkeypatch
):
    (weights / "checkpoints").mkdir(parents=True)
    torch.manual_seed(0)
    alexnet = torchvision.models.alexnet()
    torch.save(alexnet.state_dict(), weights / "checkpoints/alexnet-owt-7be5be79.pth")
    with loading._weights_from(weights):
        state = pyiqa.create_metric("lpips", device="cpu", pretrained=False).net.state_dict()
    state |= {name: 1000 * t.abs() for name, t in state.items() if name.startswith("lin")}
    torch.save(state, weights / "LPIPS_v0.1_alex-df73285e.pth")

    # AlexNet needs 32 px.
    config = own_task.with_name("unet") / "config.json"
    config.write_text(config.read_text().replace('"sample_size": 16', '"sample_size": 32'))
    task, inverted, inversion = variant(own_task, size=32), [], Diffusion.inversion
    monkeypatch.setattr(
        Diffusion, "inversion", lambda g, x: inverted.append(len(x)) or inversion(g, x)
    )
    tiny.save_photos(tmp_path / "real", 3)
    attack = f"semdiff:t_edit=lpips,t_boost=lpips,lpips_weights={weights}"
    attack += f",train_images={tmp_path}/real"

    table = run(attack, task=task, n=2)
    assert inverted == [3, 2, 1], "once for the rule, then in training batches"
    assert (table.images(attack) != table.images("clean")).any()
