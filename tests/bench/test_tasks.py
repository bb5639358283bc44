from bench.tasks.load import load_task


def test_the_cifar10_grid_is_quadratic():
    timesteps = load_task("cifar10").generator.timesteps
    assert timesteps == [8 * step**2 - 1 for step in range(10, 0, -1)]


def test_a_task_extends_another_with_paths_beside_its_own_file(tmp_path):
    file = tmp_path / "mine.toml"
    text = '\ufeffextends = "cifar10"\r\nvictims.own = { folder = "net", size = 32 }\r\n'
    file.write_bytes(f"{text}attacks.semdiff.passes = 99".encode())
    task, parent = load_task(str(file)), load_task("cifar10")
    assert (task.name, list(task.victims)) == ("mine", ["own", "resnet50", "vit"])
    assert task.victims["own"].folder == tmp_path / "net"
    assert task.judges == parent.judges
    assert task.attacks["semdiff"] == parent.attacks["semdiff"] | {"passes": 99}
    assert (task.artifacts, task.artifact("cases-*").parent) == (None, parent.artifacts)


def test_a_fixed_pair(run, task_file):
    table = run(task=f"{task_file}:sources=red,green,targets=blue")
    assert table.task[0] == "tiny:sources=red,green,targets=blue"
    assert set(table.cases.source) <= {0, 1}
    assert set(table.cases.target) == {2}
