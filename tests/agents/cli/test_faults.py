"""A full disk, a narrow pipe, a held file and a server that speaks second."""

import errno
import io
import socket
import ssl
import sys
import threading
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest

from mines_agents import load_records
from mines_agents.cli import main
from mines_agents.evaluation import workers
from mines_agents.plumbing.progress import progress_bar
from mines_env.plumbing import files

EVAL = "eval --agent random --width 4 --height 4 --mines 2 --games 3000"


@pytest.mark.posix
@pytest.mark.parametrize(("limit", "held"), [(200_000, 2000), (100_000, 1000)])
def test_a_full_disk_names_the_users_file_its_games_and_how_to_resume(mines, limit, held):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        code, _, err = mines(f"{EVAL} --records r.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert code == 2 and "error: r.csv: " in err and f"r.csv holds {held:,} games" in err and "--resume" in err
    assert load_records("r.csv")[0].games == held and [path.name for path in Path().glob("*.csv")] == ["r.csv"]
    assert mines(f"{EVAL} --records r.csv --resume").out == mines(EVAL).out


def test_no_character_crashes_a_pipe_in_a_windows_code_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("named.py").write_text("def act(states, config): return [0] * len(states)\nact.name = '\\u5730\\u96f7'")
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["eval", "--agent", "named:act", "--games", "2"]) == 0
    assert main(["analyze", "\u5730\u96f7.txt"]) == 2
    assert all(b"\\u5730\\u96f7" in stream.buffer.getvalue() for stream in (sys.stdout, sys.stderr))


def test_a_file_that_windows_holds_open_is_a_permission_error(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(f"failed to replace {tmp_path}")

    monkeypatch.setattr(files, "atomic_save", refuse)
    with pytest.raises(PermissionError) as caught:
        files.write_atomically(tmp_path / "held", b"")
    assert (caught.value.errno, caught.value.filename) == (errno.EACCES, str(tmp_path / "held"))


def test_a_cluster_with_tls_answers_and_a_silent_port_does_not(monkeypatch):
    def shake_hands():
        with suppress(OSError), server.accept()[0] as connection:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).wrap_socket(connection, server_side=True)

    monkeypatch.delenv("RAY_USE_TLS", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        threading.Thread(target=shake_hands, daemon=True).start()
        assert workers._require_answer(address) == "127.0.0.1"
        monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
        with pytest.raises(ConnectionError, match="no Ray cluster answers"):
            workers._require_answer(address)
        monkeypatch.setenv("RAY_USE_TLS", "1")
        assert workers._require_answer(address) == "127.0.0.1"


def test_a_notebook_gets_one_line_that_updates_itself(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")  # As its kernel does.
    monkeypatch.setattr("mines_agents.plumbing.progress.kernel_shell", object)
    display = Mock()
    monkeypatch.setattr("IPython.display.display", display)
    with progress_bar("Work") as update:
        for done in range(1001):
            update(done / 1000, "last")
    assert (display.call_count, display.return_value.update.call_count, capsys.readouterr().err) == (1, 100, "")
    assert display.return_value.update.call_args.args == ({"text/plain": "Work: 100%, last"},)
