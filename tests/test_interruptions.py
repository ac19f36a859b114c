"""A process that is stopped while it writes, or that fills the disk, harms nothing and leaves nothing."""

import os
import signal
import subprocess
import sys

import pytest

from verglas.atomic import replacing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and nameless files")

WRITER = """
import sys
from verglas.atomic import replacing
with replacing(sys.argv[1]) as file:
    file.write(b"half")
    file.flush()
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_writer_leaves_only_the_old_file(tmp_path, name):
    (path := tmp_path / "model").write_text("old")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path], **pipes, preexec_fn=_hear_interrupts
    ) as writer:
        writer.stdout.readline()
        writer.send_signal(getattr(signal, name))
        assert writer.wait(60) != 0
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"model": "old"}


def _hear_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_the_new_file_keeps_the_old_permissions(tmp_path, monkeypatch, has_nameless_files):
    if not has_nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE")
    (path := tmp_path / "secret").touch(0o600)
    with replacing(path) as file:
        file.write(b"new")
    assert (list(tmp_path.iterdir()), path.read_text(), path.stat().st_mode & 0o777) == ([path], "new", 0o600)


def test_a_full_disk_is_a_refusal_that_keeps_the_base(tmp_path, verglas):
    import resource

    rows = (f"{n},2024-01-{1 + n % 28:02}T10:00Z,E{n % 3},{n},{20 + n % 17}" for n in range(40))
    (table := tmp_path / "accidents.csv").write_text("\n".join(["id,time,route,km,clearance_min", *rows]))
    base = tmp_path / "base.verglas"
    assert verglas("cases", "build", table, "-o", base).code == 0
    table.write_text("id,time,route,km,clearance_min\n99,2024-02-01T10:00Z,E1,7,30\n")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        outcome = verglas("cases", "add", base, table)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome.code == 1 and "base.verglas: cannot write" in outcome.err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
