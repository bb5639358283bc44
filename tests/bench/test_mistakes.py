"""A mistake exits 2 with one message that gives the cause and the cure, before any long work."""

import pytest
from pydantic import PositiveFloat

from bench import Attack


def assert_refused(result, message, cache):
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("Error:") == 1
    assert not list(cache.glob("v1/cases/*/*.entry"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--attack semdif", "Did you mean 'semdiff'?"),
        ("--attack SemDiff", "Did you mean 'semdiff'?"),
        ("--defense jpg", "Did you mean 'jpeg'?"),
        ("--metric valid-asr", "Did you mean 'valid_asr'?"),
        ("--victim resnet", "Did you mean 'resnet50'?"),
        ("--task cifar", "Did you mean 'cifar10'?"),
        ("--task missing.toml", "No such file"),
        ("--task cifar10:target=none", "Did you mean 'targets'?"),
        ("--task cifar10:targets=dgo", "Did you mean 'dog'?"),
        ("--task cifar10:targets=dog", "'dog' needs a target other than itself"),
        ("--attack semdiff:pases=3", "Did you mean 'passes'?"),
        ("--attack semdiff:passes=0", "passes=0: Input should be greater than or equal to 1"),
        ("--attack semdiff:lr=nan", "finite"),
        ("--attack semdiff:attributes=foggy", "Did you mean 'fog'?"),
        ("--attack semdiff:single=suny", "Did you mean 'sunny'?"),
        ("--attack semdiff:t_edit=900", "would edit nothing"),
        ("--defense jpeg:quality=101", "less than or equal to 100"),
        ("--defense jpeg:75", "Write jpeg:parameter=value"),
        ("--attack folder", "folder:path=..."),
        ("--attack torchattacks:name=nifgs", "Did you mean 'NIFGSM'?"),
        ("--attack torchattacks:name=ffgsm,steps=3", "takes no steps"),
        ("--attack torchattacks:name=apgd", "no targeted mode"),
        ("--attack advdiff:t_start=10", "fewer than two steps"),
        ("--attack diffusion-attack:style=absent.png", "absent.png does not exist"),
        ("--task photos", "photos:path=DIR"),
        ("--task photos --attack semdiff", "the task has no `generator` model"),
        (
            "--task photos --attack diffusion-attack:default_style=none",
            "needs style=FILE or prompt=TEXT",
        ),
        ("--task photos --defense feature-squeezing", "Add --data DIR"),
        ("--defense jpeg+medain", "Did you mean 'median'?"),
        ("--attack pgd --adaptive", "needs a defense"),
        ("-n 0", "n=0"),
        ("-n 2000000", "less than or equal to 1000000"),
        ("--batch-size 0", "0 is not in the range"),
        ("--device gpu", "Choose from: cpu"),
    ],
)
def test_on_the_command_line(cli, cache, arguments, message):
    assert_refused(cli("run", *arguments.split()), message, cache)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("margin =", "margn =", "Did you mean 'margin'?"),
        ("margin = 1.0", "margin = ", "not valid UTF-8 TOML"),
        ("steps = 5", "steps = 0", "generator.steps=0"),
        (', blue = "red"', "", "'blue' needs a target"),
        ('folder = "judge"', 'folder = "first"', "shares its backbone"),
        ('folder = "judge"', 'hub = "a/b", folder = "judge"', "either `hub` or `folder`"),
        ("first.safetensors", "absent.safetensors", "absent.safetensors does not exist"),
        ('folder = "first"', 'folder = "unet"', "lacks model.safetensors"),
        ('name = "tiny"', 'extends = "task.toml"', "extends itself"),
        ("size = 16", "size = 32", "must make 32×32 images"),
        ('"blue"]', '"blue", "grey"]\nsources = ["red"]', "tiny has 4 classes"),
        ("[attacks.semdiff]", "[attacks.semdif]", "Did you mean 'semdiff'?"),
        ("passes = 3", "pases = 3", "Did you mean 'passes'?"),
    ],
)
def test_in_a_task_file(cli, cache, own_task, old, new, message):
    own_task.write_text(own_task.read_text().replace(old, new))
    assert_refused(cli("run", "--task", own_task, "--attack", "semdiff"), message, cache)


def test_a_model_that_cannot_be_downloaded_names_the_file_to_fetch(
    cli, cache, monkeypatch, tmp_path
):
    def download(repository, file, revision, local_files_only):
        if "vgg16" in repository:
            raise OSError("403 Forbidden")
        return tmp_path / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    command = "hf download timm/vgg16.tv_in1k --revision b8d8aa2"
    assert_refused(cli("run", "--attack", "semdiff"), command, cache)


def test_saving_never_touches_a_folder_in_use(cli, cache, task_file):
    result = cli("run", "--task", task_file, "--save", task_file.parent)
    assert_refused(result, "not an empty folder", cache)


def test_a_metric_with_no_figure_is_an_error_by_name_but_not_under_all(cli, task_file, monkeypatch):
    monkeypatch.setattr("bench.metrics.iqa.loading.find_spec", lambda name: None)
    by_name = cli("run", "--task", task_file, "--metric", "mean_weight")
    assert (by_name.exit_code, "only semdiff has" in by_name.stderr) == (2, True)
    under_all = cli("run", "--task", task_file, "--metric", "all")
    assert (under_all.exit_code, "n/a under mean_weight" in under_all.stdout) == (0, True)
    assert "n/a under brisque: This metric needs pyiqa" in under_all.stdout


def test_a_fraction_serves_wherever_a_float_does():
    class Typed(Attack):
        eps: PositiveFloat | None = None
        steps: tuple[float, ...] = ()
        text: str = ""

        def generate(self, cases, context): ...

    typed = Typed(eps="1.6 / 255.", steps="8/255,.5/1e2", text="1/2")
    assert (typed.eps, typed.steps, typed.text) == (1.6 / 255, (8 / 255, 0.005), "1/2")
    with pytest.raises(ValueError, match="valid number"):
        Typed(eps="1/0.0")
