"""Ctrl-C, a full disk and a closed pipe give one true line, and cost no file and no search."""

import errno
import io
import os
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from plan.support import make_plan

from featwright import Plan
from featwright.data.files import table_file as source

FIT = ("fit", "sales.csv", "-t", "sales", "--effort", "quick", "--no-knowledge", "--no-validate")
FIT += ("--model", "linear", "--allow", "divide", "--max-features", "1", "-j", "1")
APPLY = ("apply", "plan.json", "sales.csv")
only_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits on files")


@pytest.fixture(autouse=True)
def plan(run, sales, sales_file):
    make_plan(sales.drop(columns="sales"), ["`unit price` / area"]).save("plan.json")


class Failing(io.RawIOBase):
    def __init__(self, code):
        self.code = code

    def writable(self):
        return True

    def write(self, content):
        code, self.code = self.code, None
        if code:
            raise OSError(code, os.strerror(code))
        return len(content)


def fail_stdout(monkeypatch, code):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BufferedWriter(Failing(code))))


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "command", [APPLY, ("show", "plan.json"), ("export", "plan.json", "--to", "python")]
)
@pytest.mark.parametrize(
    ("code", "status", "line"),
    [
        (errno.ENOSPC, 2, "output cannot be written: No space"),
        (errno.EPIPE, 141, "closed"),
    ],
)
def test_standard_output_that_fails(command, code, status, line, run, monkeypatch):
    fail_stdout(monkeypatch, code)
    done = run(*command)
    assert (done.code, done.err.count("\n")) == (status, 1)
    assert line in done.err


def test_a_closed_pipe_loses_no_search(run, monkeypatch):
    fail_stdout(monkeypatch, errno.EPIPE)
    assert run(*FIT, "-o", "new.json", "--features-out", "out.csv").code == 141
    assert Plan.load("new.json").features[0].name in Path("out.csv").read_text()


def test_a_plan_that_does_not_fit_on_its_disk_is_saved_elsewhere(run, monkeypatch, tmp_path):
    spare, write = tmp_path / "spare", Path.write_bytes

    def full_here(path, content):
        if path.parent.name == spare.name:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = files()
    spare.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(spare))
    monkeypatch.setattr(Path, "write_bytes", full_here)
    done = run(*FIT, "-o", "plan.json")
    saved = Path(re.search(r"No space left on device. The plan is in (.*) instead", done.err)[1])
    assert done.code == 2
    assert Plan.load(saved).features
    saved.unlink()
    spare.rmdir()
    assert files() == before


@only_posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk_is_named_and_the_old_file_stays(name, run):
    import resource

    Path(name).write_text("old")
    before, limits = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        done = run(*APPLY, "-o", name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert f"{name} cannot be written: File too large." in done.err
    assert files() == before


@only_posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_ctrl_c_is_named_whatever_error_a_library_makes_of_it(name, run, monkeypatch):
    transform, blocks = Plan.transform, []

    def interrupted_in_the_second_block(*args, **options):
        blocks.append(transform(*args, **options))
        try:
            return signal.raise_signal(signal.SIGINT) if blocks[1:] else blocks[0]
        except KeyboardInterrupt:
            raise ValueError("the row has more cells") from None

    monkeypatch.setattr(source, "BLOCK_CELLS", 1)
    monkeypatch.setattr(Plan, "transform", interrupted_in_the_second_block)
    before, handler = files(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        done = run(*APPLY, "-o", name)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert (done.code, done.err) == (130, "Interrupted.\n")
    assert files() == before


def test_no_input_is_written_over(run, monkeypatch):
    Path("own.py").write_text("")
    before = files()
    with Path("sales.csv").open() as table:
        monkeypatch.setattr("sys.stdin", table)
        commands = [
            ("apply", "plan.json", "-", "-o", "sales.csv"),
            (*APPLY, "--past", "own.py", "-o", "own.py"),
            ("export", "plan.json", "--to", "python", "--operators", "own", "-o", "own.py"),
            (*FIT, "--operators", "own", "--report", "own.py"),
        ]
        assert all("never written over" in run(*command).err for command in commands)
    assert files() == before


def test_standard_output_that_is_added_to_an_input_is_refused():
    before = files()
    with Path("sales.csv").open("a") as table:
        command = [sys.executable, "-m", "featwright.cli", *APPLY]
        done = subprocess.run(command, stdout=table, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "never written over" in done.stderr) == (2, True)
    assert files() == before


@only_posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_new_file_has_the_usual_rights_and_an_old_one_keeps_its_own(name, run):
    def rights(path):
        return stat.S_IMODE(Path(path).stat().st_mode)

    run(*APPLY, "-o", name)
    assert rights(name) == rights("plan.json") == rights("sales.csv")
    Path(name).chmod(0o640)
    run(*APPLY, "-o", name)
    assert rights(name) == 0o640
