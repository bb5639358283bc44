import errno
import hashlib
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from bench import BenchError
from bench.store.shelf import Shelf
from bench.store.store import Store


def test_format_1_is_readable(tmp_path):
    body = b'{"attempt": 2}\nany\nbytes'
    checksum = hashlib.sha256(body).hexdigest()[:32].encode()
    (tmp_path / "0.entry").write_bytes(b"uae-bench 1 " + checksum + b"\n" + body)
    entry = Shelf(tmp_path).get("0")
    assert (entry.record, entry.payload()) == ({"attempt": 2}, b"any\nbytes")


@given(st.binary(max_size=40), st.data())
def test_any_truncation_or_flipped_bit_is_noticed(tmp_path_factory, payload, data):
    shelf = Shelf(tmp_path_factory.mktemp("shelf"))
    entry = shelf.put("name", {"text": "a\nb"}, payload)
    assert shelf.get("name").payload() == payload
    whole = entry.path.read_bytes()
    at = data.draw(st.integers(0, len(whole) - 1))
    for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
        entry.path.write_bytes(damaged)
        assert shelf.get("name") is None


def test_the_first_entry_stored_wins(tmp_path):
    Shelf(tmp_path).put("name", {}, b"first")
    assert Shelf(tmp_path).put("name", {}, b"second").payload() == b"first"


def test_a_full_disk_is_a_clear_error_and_loses_nothing(run, cache, monkeypatch):
    run("semdiff", n=2)
    before = {path: path.read_bytes() for path in cache.rglob("*.entry")}

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(BenchError, match=r"No space left on device.*Free some space"):
            run("semdiff", n=3)
    assert {path: path.read_bytes() for path in cache.rglob("*.entry")} == before
    assert not list(cache.rglob("*.partial"))
    assert list(run("semdiff", n=3).generated) == [1, 1]


def test_verify_finds_damage_and_prune_removes_only_that(cli, cache):
    shelf = Store().shelf("images", "key", "an attack")
    good, bad = shelf.put("0", {}, b"good").path, shelf.put("1", {}, b"bad").path
    assert cli("cache", "verify").exit_code == 0
    bad.write_bytes(b"uae")
    stale, fresh = shelf.folder / ".a.partial", shelf.folder / ".b.partial"
    stale.touch()
    fresh.touch()
    os.utime(stale, (0, 0))

    verified = cli("cache", "verify")
    assert (verified.exit_code, str(bad) in verified.stdout) == (1, True)
    assert "an attack" in cli("cache", "show").stdout
    cli("cache", "prune", "--dry-run")
    assert bad.exists()
    cli("cache", "prune")
    assert [path.exists() for path in (good, fresh, bad, stale)] == [True, True, False, False]


def test_a_run_clears_away_what_killed_runs_left_and_spares_what_live_ones_write(monkeypatch):
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    shelf = Store().shelf("images", "key")
    for process in (ended.pid, os.getpid()):
        with monkeypatch.context() as patch:
            patch.setattr(os, "getpid", lambda process=process: process)
            for step in ("replace", "unlink"):
                patch.setattr(Path, step, lambda *_: None)
            shelf.put("0", {}, b"dead" if process == ended.pid else b"live")
    Store().shelf("images", "key")
    assert [file.read_bytes()[-4:] for file in shelf.folder.glob("*.partial")] == [b"live"]


def test_prune_by_age_spares_used_results_and_the_users_own_files(cli, cache):
    old, used = (Store().shelf("images", key).put("0", {}).path for key in ("old", "used"))
    (cache / "notes.txt").write_text("mine")
    for entry in (old, used):
        os.utime(entry.parent, (time.time() - 10 * 86400,) * 2)
    Store().shelf("images", "used")
    cli("cache", "prune", "--older-than", 5)
    assert (old.exists(), used.exists()) == (False, True)
    cli("cache", "prune", "--older-than", 0)
    assert (used.exists(), (cache / "notes.txt").exists()) == (False, True)
