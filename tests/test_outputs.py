import errno
import os
import stat
import sys

import pytest

from simlib import LabError, Scenario, init, outputs, replay, report, simulate, sweep
from simlib.cli import main
from simlib.shipped import copy_notebooks

TINY = Scenario(workload={"intents": 2})
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes and modes")


@pytest.fixture
def full_disk(monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)


RESULTS = {
    "design.toml": lambda: TINY,
    "run.html": lambda: replay(TINY),
    "run.svg": lambda: simulate(TINY).trace(),
    "review.md": lambda: report(TINY, faults=0, intents=100),
    **dict.fromkeys(
        ("sweep.csv", "sweep.png", "sweep.svg", "sweep.pdf"), lambda: sweep(TINY, {"seed": [1, 2]}, intents=100)
    ),
}
FOREIGN = {
    "log.csv": b"\xef\xbb\xbftime;duration\r\n10:00;1,5\r\n",
    "summary": b"day,intents,unknown\nMonday,120,3\n",
    "design.toml": b'# My design\nclient.timeout = "a mistake"\n',
    "pyproject": b'# A project\n[project]\nname = "mine"\n',
    "json": b'{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n',
    "zip": b"PK\x03\x04\0\0,\x90",
    "notes": b"Ask about the timeout, then the window.\nIt is too short.\n",
    "page.html": b"<!DOCTYPE html>\n<html><body><svg></svg></body></html>",
    "readme.md": b"# Mine\n\nSome words.\n",
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_save_replaces_only_its_own_kind_and_only_whole(name, tmp_path, request):
    path, result = tmp_path / name, RESULTS[name]()
    for other, content in FOREIGN.items():
        path.write_bytes(content)
        if other.endswith(path.suffix) and other != "log.csv":
            result.save(path)
            assert path.read_bytes() != content
        else:
            with pytest.raises(LabError, match=f"{name}: this file exists and is not an? "):
                result.save(path)
            assert path.read_bytes() == content
    path.write_bytes(b"")
    result.save(path)
    result.save(path)

    saved = path.read_bytes()
    request.getfixturevalue("full_disk")
    with pytest.raises(LabError, match=f"{name}: cannot be written: No space"):
        result.save(path)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {name: saved}


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("calls.csv", "advice hardened --save calls.csv"),
        ("x.toml", "advice hardened --save x.toml"),
        ("no_duplicate.toml", "check hardened --save ."),
        ("x.toml", "probe no-url --force --save x.toml"),
        ("x.html", "report hardened -o x.html"),
        ("x.svg", "replay hardened -o x.svg"),
        ("x.png", "sweep hardened --vary seed=1,2 -o x.png"),
        ("calls.csv", "sweep hardened --vary seed=1,2 -o calls.csv"),
    ],
)
def test_no_command_replaces_a_log(name, command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(FOREIGN["log.csv"])
    assert main(command.split()) == 2
    assert f"{name}: this file exists and is not" in capsys.readouterr().err
    assert (tmp_path / name).read_bytes() == FOREIGN["log.csv"]


def test_a_sweep_replaces_the_table_of_any_other_sweep(tmp_path):
    path, chain = tmp_path / "sweep.csv", TINY.vary({"server.calls": ["pay-2"], "agents.pay-2": {}})
    grid = {"network.request_loss+network.reply_loss": [0], "strategy": ["none"]}
    sweep(chain.vary({"workload.per_day": 900}), grid, intents=100).save(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))  # as a spreadsheet saves it
    RESULTS["sweep.csv"]().save(path)
    assert path.read_text().startswith("seed,intents,")


@pytest.mark.parametrize("write", [lambda folder: init(folder / "design.toml"), copy_notebooks])
def test_a_failed_first_write_leaves_no_stub(write, tmp_path, full_disk):
    with pytest.raises(LabError, match="No space"):
        write(tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_leaves_no_draft(tmp_path, monkeypatch):
    def fsync(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(KeyboardInterrupt):
        outputs.write(tmp_path / "a", "new")
    assert not list(tmp_path.iterdir())


@posix
def test_a_link_and_a_mode_outlive_a_write(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    outputs.write(link, "é\n")
    assert (link.is_symlink(), real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (True, b"\xc3\xa9\n", 0o640)


@posix
def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        outputs.write(tmp_path / "pipe", "through")
        assert reader.read() == "through"


def test_a_tilde_is_the_home_folder_only_where_it_can_be(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    for name in ("~design.toml", "~/design.toml"):
        TINY.save(name)
        assert Scenario.load(name) == TINY
    assert sorted(file.name for file in tmp_path.rglob("*.toml")) == ["design.toml", "~design.toml"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("", "it is a folder"), ("new/", "no folder"), ("a/b", "no folder a"), ("x" * 300, "too long"), ("a\0", "null")],
)
def test_a_bad_name_has_its_cause(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(LabError, match=cause):
        TINY.save(name)
    assert not list(tmp_path.iterdir())
