import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from manyturn.errors import ManyturnError
from manyturn.writing import OutputKind, check_output, write_json_lines, write_text

NOTES = OutputKind("notes", lambda record: record.keys() == {"note"})


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "notes.jsonl"
    write_json_lines(path, [{"note": "Zoë\u2028"}, {"note": 2}])
    return path


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_written_through_and_the_mode_is_kept(earlier, link):
    earlier.chmod(0o600)
    link(earlier, earlier.with_name("link"))
    write_text(earlier.with_name("link"), "new")
    assert earlier.read_text() == "new"
    assert earlier.samefile(earlier.with_name("link"))
    assert stat.S_IMODE(earlier.stat().st_mode) == 0o600
    assert len(list(earlier.parent.iterdir())) == 2


def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    check_output(pipe, NOTES)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_text)
        write_text(pipe, "new")
    assert received.result() == "new"
    assert pipe.is_fifo()


def test_standard_output_sent_to_a_file_is_added_to(earlier):
    code = "from manyturn.writing import *; print(1); check_output('/dev/stdout', None); write_text('/dev/stdout', '2')"
    earlier.write_text("0\n")
    with earlier.open("a") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert earlier.read_text() == "0\n1\n2"


def test_a_full_disk_is_one_line_and_keeps_the_earlier_file(earlier, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = earlier.read_bytes()
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(ManyturnError, match=r"cannot write .*notes.jsonl: No space left on device$"):
        write_text(earlier, "new")
    assert [path.read_bytes() for path in earlier.parent.iterdir()] == [before]


def test_a_lone_surrogate_is_named_with_its_line(earlier):
    before = earlier.read_bytes()
    with pytest.raises(ManyturnError, match=r"line 2: '\\ud83d', after .*thanks .* half of a character"):
        write_json_lines(earlier, [{"note": "fine"}, {"note": "thanks \ud83d"}])
    assert earlier.read_bytes() == before


def test_only_nothing_or_the_commands_own_output_may_be_replaced(earlier):
    earlier.with_name("empty").touch()
    for path in (None, earlier, earlier.with_name("empty"), earlier.parent / "new" / "file", os.devnull):
        check_output(path, NOTES, [None, "missing.csv"])
    with pytest.raises(ManyturnError, match="exists; choose"):
        check_output(earlier, None)


@pytest.mark.parametrize(
    "content",
    [b"text,intents\nhi,greet\n", b'{"note": 1}\n{"note": 2, "mine": 3}\n', b"[1]", b"\xff\xfe\x00", b"[" * 10**5],
    ids=["table", "edited", "list", "binary", "nested"],
)
def test_any_other_file_is_refused(earlier, content):
    earlier.write_bytes(content)
    with pytest.raises(ManyturnError, match="exists and is not a file of notes"):
        check_output(earlier, NOTES)


def test_an_input_is_refused_under_any_name(earlier):
    os.link(earlier, earlier.with_name("other"))
    with pytest.raises(ManyturnError, match="is an input"):
        check_output(earlier.with_name("other"), NOTES, [earlier])


@pytest.mark.parametrize(("name", "message"), [("", "is a folder"), ("new/", "is a folder"), ("notes.jsonl/x", "file")])
def test_a_place_that_cannot_be_written_is_refused(earlier, name, message):
    with pytest.raises(ManyturnError, match=message):
        check_output(f"{earlier.parent}/{name}", NOTES)
