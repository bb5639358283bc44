"""`bench fetch` and `--dry-run`."""

import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.models.stand_ins import variant


@pytest.fixture
def served(own_task):
    handler = partial(SimpleHTTPRequestHandler, directory=own_task.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_fetch_downloads_what_it_can_and_explains_the_rest(cli, own_task, served, weights):
    victims = {
        name: {"folder": "first", "size": 32, "head": f"$WEIGHTS/{name}.safetensors"}
        for name in ("online", "by_hand", "damaged", "trained")
    }
    obtain = {
        "$WEIGHTS/online.safetensors": f"{served}/first.safetensors",
        "$WEIGHTS/damaged.safetensors": f"{served}/task.toml",
        "$WEIGHTS/by_hand.safetensors": "Ask its authors.",
    }
    task = variant(own_task, victims=victims, obtain=obtain)
    assert "`bench fetch variant` downloads it" in cli("run", "--task", task).stderr

    result = cli("fetch", task)
    assert result.exit_code == 1
    assert "ok      victim online\n" in result.stdout
    assert f"{weights}/by_hand.safetensors does not exist. Ask its authors." in result.stdout
    assert re.search(r"MISSING victim damaged\n.*damaged.safetensors.* damaged", result.stdout)
    assert "`bench train classifier trained --task variant --data DATA`" in result.stdout
    assert cli("run", "--task", task).exit_code == 0
    assert cli("fetch", own_task).stdout.endswith("Runs now need no network.\n")


def test_fetch_names_every_missing_file_of_a_model(cli, own_task):
    task = variant(own_task, gan={"biggan": "one.json", "weights": "two.bin"})
    listed = cli("fetch", task).stdout
    assert ("one.json does not exist" in listed, "two.bin does not exist" in listed) == (True, True)


def test_all_leaves_out_an_attack_whose_model_is_missing(run, own_task, capsys):
    own_task.with_name("gan.safetensors").unlink()
    assert "ugan" not in set(run("all", task=own_task, n=1).attack)
    assert "Leaving out ugan. " in capsys.readouterr().err


def test_a_dry_run_says_what_is_left_and_does_none_of_it(cli, task_file, cache):
    command = ("run", "--task", task_file, "--attack=semdiff", "--defense=srnet", "--format=json")

    def forecast(n):
        rows = json.loads(cli(*command, "--dry-run", "-n", n).stdout)["rows"]
        return {row["step"]: row for row in rows}

    cold = forecast(4)
    assert [folder.name for folder in cache.glob("v1/*")] == ["index"]
    assert {"train semdiff", "train srnet"} < cold.keys()
    assert (cold["semdiff against first"]["missing"], cold["clean cases"]["missing"]) == (4, 4)
    assert cold["semdiff against first"]["seconds"] > 0

    (each,) = json.loads(cli(*command, "-n", 4).stdout)["rows"][-1]["time"]
    warm = forecast(10)
    attack = warm["semdiff against first"]
    assert (attack["cached"], attack["missing"], "train semdiff" in warm) == (4, 6, False)
    assert attack["seconds"] == pytest.approx(6 * each["seconds"])
