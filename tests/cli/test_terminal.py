import json
import signal

import psutil

from tests.cli.support import server


def test_a_table_fits_80_columns_keeps_names_whole_and_shows_markup_as_text(terminal, shop):
    run = terminal("tools")
    assert run.finish() == 0
    lines = [line.rstrip() for line in run.text.splitlines()]
    assert "NAME          DESCRIPTION" in [line[-25:] for line in lines]
    assert "shop__echo    Repeat [bold red]the[/] text." in lines


def test_the_doctor_wraps_its_prose_but_not_a_command(terminal, project):
    project.configure(server("bad", "exit-at-start"))
    run = terminal("doctor")
    assert run.finish() == 1
    report = run.text[run.text.index("ID  ") :].splitlines()
    assert [line.count("`") for line in report if len(line) > 80] in ([], [2])
    assert any(
        line.endswith("faulty_server.py exit-at-start`") or "start` " in line for line in report
    )
    assert b"\x1b[31merror" in run.raw


def test_a_slow_start_is_shown_and_ctrl_c_ends_the_server(terminal, project):
    log = project.folder / "log"
    project.configure(server("slow", "no-initialize", 'env.FAULTY_LOG = "log"'))
    run = terminal("status").expect("Starting mcp:slow")
    while not log.exists():
        run.read()
    children = psutil.Process(run.process.pid).children(recursive=True)
    run.process.send_signal(signal.SIGINT)
    assert (run.finish(), run.text.endswith("\nInterrupted.\n")) == (130, True)
    assert "Traceback" not in run.text
    assert children
    assert psutil.wait_procs(children, 30)[1] == []


def test_a_tools_progress_is_shown_and_ctrl_c_lets_the_plugin_clean_up(terminal, shop):
    run = terminal("call", "shop__stall").expect("Calling shop__stall: 25% packing")
    run.process.send_signal(signal.SIGINT)
    assert (run.finish(), "destroyed" in run.text) == (130, True)
    assert run.raw.rfind(b"\x1b[?25h") > run.raw.rfind(b"\x1b[?25l"), "the cursor is left hidden"


def test_the_answer_to_a_question_decides_the_call(terminal, shop):
    yes = terminal("call", "shop__refund", "order=7").expect("order = 7").expect("[N]o: ")
    assert (yes.type("y\n").finish(), "refunded 7" in yes.text) == (0, True)
    no = terminal("call", "shop__refund", "order=7").expect("[N]o: ")
    assert (no.type("\n").finish(), "declined" in no.text, "--yes" in no.text) == (1, True, False)


def test_installing_shows_progress_and_then_asks(terminal, cli):
    cli("new", "package", "kit")
    run = terminal("install", "kit").expect("Fetching").expect("Install kit? [y/N]: ")
    assert (run.type("y\n").finish(), "Installed kit." in run.text) == (0, True)
    assert [row["name"] for row in json.loads(cli("skills", "--json").stdout)] == ["kit"]
