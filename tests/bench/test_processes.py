"""The real command in real processes: killed, run side by side, and given outside plugins."""

import signal
import time

import pytest

# It logs each case that it finishes, and stalls before the case that its standard input names.
# A file or a variable would be one of its inputs.
LOGGING_ATTACK = """
    import pathlib, sys
    import bench

    HERE = pathlib.Path(__file__).parent
    STALL = sys.stdin.readline().strip()

    class Logging(bench.Attack):
        def generate(self, cases, context):
            print("noise on standard output")
            for case, image in zip(cases.index, cases.clean):
                if STALL == str(case):
                    (HERE / "stalled").touch()
                    sys.stdin.readline()
                with (HERE / "log").open("a") as log:
                    print(case, file=log)
                yield bench.Output(case, image / 2)
"""


@pytest.fixture
def logged(shell):
    shell.install({"logging": "outside:Logging"}, outside=LOGGING_ATTACK)
    log = shell.folder / "log"
    log.touch()
    return lambda: sorted(map(int, log.read_text().split()))


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_keeps_every_finished_case(shell, logged, stop, code):
    # A background job ignores SIGINT, and its children would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = shell.start("--attack", "logging", typed="3")
    signal.signal(signal.SIGINT, previous)
    wait_for((shell.folder / "stalled").exists, process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code

    rows = shell.rows(shell.start("--attack", "logging"))
    assert (rows["logging", "none"]["n"], rows["logging", "none"]["generated"]) == (4, 1)
    assert logged() == [0, 1, 2, 3]


def test_two_runs_share_out_the_cases(shell, logged):
    arguments = ("--attack", "logging", "-n", 6, "--batch-size", 2)
    slow = shell.start(*arguments, typed="1")
    wait_for((shell.folder / "stalled").exists, slow)
    quick = shell.start(*arguments)
    wait_for(lambda: logged() == [0, 2, 3, 4, 5], quick)

    one, other = (shell.rows(process)["logging", "none"] for process in (slow, quick))
    assert (one["generated"], other["generated"]) == (2, 4)
    assert one["metrics"] == other["metrics"]
    assert logged() == [0, 1, 2, 3, 4, 5]


def test_a_cached_run_imports_no_torch_and_no_plugin(shell, run):
    first = run("all", ["jpeg", "srnet"], precision="auto")
    process = shell.start(
        "--attack=all", "--defense=jpeg", "--defense=srnet", PYTHONPROFILEIMPORTTIME="1"
    )
    rows = shell.rows(process)
    imported = {line.rpartition("|")[2].strip() for line in shell.errors.splitlines()}
    assert "bench.pipeline.runner" in imported
    assert not imported & {"torch", "scipy", "pandas", "numpy"}
    assert [row["metrics"]["asr"]["value"] for row in rows.values()] == list(first.asr)


def test_editing_a_module_that_a_plugin_imports_makes_its_results_miss(shell):
    source = """
        import bench, helper

        class Dim(bench.Attack):
            def generate(self, cases, context):
                return cases.clean * helper.FACTOR
    """
    counts = []
    for factor in (0.5, 0.5, 0.4):
        shell.install({"dim": "outside:Dim"}, outside=source, helper=f"FACTOR = {factor}")
        counts.append(shell.rows(shell.start("--attack", "dim"))["dim", "none"]["generated"])
    assert counts == [4, 0, 4]


def test_a_crash_exits_1_and_names_the_case(shell):
    source = """
        import bench

        class Fussy(bench.Attack):
            def generate(self, cases, context):
                assert 1 not in cases.index, "not this one"
                return cases.clean
    """
    # The second entry point must not displace the built-in.
    shell.install({"fussy": "outside:Fussy", "clean": "missing:Clean"}, outside=source)
    process = shell.start("--attack", "fussy")
    output, errors = process.communicate()
    assert process.returncode == 1
    assert "fussy against first, case 1: AssertionError: not this one" in errors
    assert "outside.py, line 6" in errors
    assert '"ranked": false' in output
