"""`bench audit` and `bench train judge`, on noisy red, green and blue squares."""

import json

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from bench import probes, read_image
from bench.compute.probes import make
from bench.pipeline.audit import Audit
from tests.models.stand_ins import save_timm, variant

BY_COLOUR = """
import torch

class ByColour(torch.nn.Module):
    def forward(self, images):
        return images.mean((2, 3))
"""


@pytest.fixture
def audit(cli, own_task):
    def audit(task, *arguments):
        data = own_task.with_name("data.parquet")
        result = cli("audit", "--task", task, "--data", data, "--format=json", *arguments)
        assert result.exit_code == 0, result.stderr
        return {row["probe"]: row for row in json.loads(result.stdout)["rows"]}

    return audit


def test_a_judge_that_reads_only_colour_is_found_out(audit, own_task, cache):
    own_task.with_name("colour.py").write_text(BY_COLOUR)
    task = variant(own_task, judges={"colour": {"factory": "colour.py:ByColour"}})
    rows = audit(task, "-n", 9)
    assert [probe for probe, row in rows.items() if row["intact"]] == list(probes.INTACT)
    kept = {probe: row["metrics"]["validity"]["value"] for probe, row in rows.items()}
    assert kept == dict.fromkeys(rows, 1) | {"other-class": 0, "blend": 0}

    stored = {*cache.glob("v1/*/*/*")}
    assert audit(task, "-n", 9) == rows
    assert {*cache.glob("v1/*/*/*")} == stored


def test_one_source_class_leaves_two_probes_unavailable(audit, own_task):
    rows = audit(f"{own_task}:sources=red", "-n", 3)
    assert "two classes" in rows["blend"]["metrics"]["validity"]["unavailable"]


@pytest.mark.parametrize("denoise", [{}, {"denoise": 50}])
def test_a_fitted_judge_is_audited_on_the_images_that_it_has_not_seen(
    cli, audit, own_task, denoise
):
    judge = {"folder": "wide", "size": 32, "head": "fitted.safetensors"} | denoise
    save_timm(own_task.with_name("wide"), "test_resnet", 7)
    task = variant(own_task, judges={"fitted": judge})
    trained = cli("train", "judge", "--task", task, "--data", own_task.with_name("data.parquet"))
    assert " of 12 held-out" in trained.stdout
    assert audit(task)["clean"]["metrics"]["validity"]["n"] == 12

    task = variant(own_task, judges={"fitted": judge | {"denoise": 20}})
    assert "was fitted with denoise" in cli("audit", "--task", task, "-n", 2).stderr


def test_each_probe_is_what_it_says(harness):
    case, other = harness.cases(0, 2)
    attacked = [model.network for model in harness.planner.ensemble()]
    made = {
        probe: read_image(make(probe, [(case, other)], attacked, harness.models)[0][1]).astype(int)
        for probe in (*probes.INTACT[1:], *probes.RUINED)
    }
    clean, second = (read_image(each.clean.payload()).astype(int) for each in (case, other))
    for probe in ("pgd", "mifgsm", "fgsm", "ensemble"):
        assert abs(made[probe] - clean).max() == 8
    assert abs(made["blur-then-pushed"] - made["blur"]).max() == 8
    assert (made["other-class"] == second).all()
    assert abs(made["blend"] - (0.2 * clean + 0.8 * second)).max() <= 0.5
    blurred = gaussian_filter(clean.astype(float), (2, 2, 0), mode="mirror", truncate=3)
    assert abs(made["blur"] - blurred).max() <= 0.51
    assert (np.sort(made["shuffled"], None) == np.sort(clean, None)).all()
    assert (made["shuffled"] != clean).mean() > 0.5
    assert (made["covered"][2:-2, 2:-2] == 128).all()
    assert (made["covered"][:2] == clean[:2]).all()


def test_error_rates_count_only_the_cases_kept_when_clean():
    clean, yes, no = [True, True, False], True, False
    audit = Audit(
        {"clean": clean, "pgd": [yes, no, no], "jpeg": [yes, yes, no], "blur": [no, no, yes]}
    )
    assert (audit.validity("clean").value, audit.validity("pgd").value) == (2 / 3, 1 / 2)
    assert (audit.error_rate(intact=True).value, audit.error_rate(intact=False).value) == (1 / 4, 0)
