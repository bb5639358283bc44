"""Making a plan, or asking for its keys, computes nothing."""

from bench.pipeline.request import Request, plan_run
from bench.pipeline.stock import take_stock
from bench.store.store import Store
from tests.models.stand_ins import variant


def test_a_plan_and_its_stock_leave_only_descriptions_in_the_cache(task_file, cache):
    unset = dict.fromkeys(("n", "data", "save", "batch_size", "cache", "compile", "workers"))
    request = Request.checked(
        unset
        | {"attack": "semdiff", "defense": "srnet", "metric": (), "victim": (), "task": task_file}
        | {
            "seed": 0,
            "adaptive": True,
            "transfer": False,
            "transfer_to": (),
            "slurm": False,
            "sbatch": None,
        }
        | {"device": "cpu", "precision": "float32"}
    )
    plan = plan_run(request, Store())
    stock = take_stock(plan, Store(), "float32")
    assert [each.plugin.label for each in plan.trainings] == ["semdiff", "semdiff", "srnet"]
    assert all(map(stock.lacks, plan.image_sets))
    assert [folder.name for folder in cache.glob("v1/*")] == ["index"]


def test_a_new_judge_costs_no_image_and_no_other_judges_verdicts(run, own_task, cache):
    old, new = ({"folder": f, "size": 32, "head": f"{f}.safetensors"} for f in ("judge", "second"))
    own_task.write_text(own_task.read_text().replace("victims.second", "# victims.second"))
    before = run("fgsm", task=own_task)
    stored = {*cache.glob("v1/verdicts/*")}

    task = variant(own_task, screeners={"old": old}, judges={"new": new, "old": old})
    after = run("fgsm", task=task)
    assert not after.generated.any()
    assert [labels[1:] for labels in after.cases.judged] == list(before.cases.judged)
    assert len({*cache.glob("v1/verdicts/*")} - stored) == len(after)
