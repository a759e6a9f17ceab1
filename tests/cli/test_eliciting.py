"""`hostkit call` puts an MCP server's questions to the terminal."""

import json
import sys

import pytest

from tests.mcp.conftest import Scripted

FORM = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "title": "Destination"},
        "days": {"type": "integer", "minimum": 1, "default": 2},
        "pets": {"type": "boolean"},
        "seat": {"type": "string", "oneOf": [{"const": "w", "title": "Window"}]},
        "meals": {"type": "array", "items": {"type": "string", "enum": ["tea", "soup"]}},
    },
    "required": ["city"],
}
NO_FIELDS = {"type": "object", "properties": {}}
PAGE = {"mode": "url", "url": "https://pay.example/7", "elicitationId": "1"}
# The server returns the answer that it got.
ECHO = (
    "print(json.dumps({'id': request['id'], 'result': "
    "{'structuredContent': json.loads(sys.stdin.buffer.readline())}}), flush=True)"
)


@pytest.fixture
def asks(project):
    def configure(**params):
        question = {"id": "q", "method": "elicitation/create", "params": params}
        params["message"] = "Where to?\x1b[2J"
        server = Scripted(project.folder / "script.log")
        server.does(replies={"ping": [question, {"exec": ECHO}]})
        command, arguments = json.dumps(sys.executable), json.dumps(server()["args"])
        project.configure(f"[mcp.trips]\ncommand = {command}\nargs = {arguments}")

    return configure


def answer(terminal, *lines):
    run = terminal("call", "mcp__trips__ping", "--yes").expect("[N]o: ")
    assert run.type("".join(f"{line}\n" for line in lines)).finish() == 0
    return json.loads(run.text[run.text.index('{"jsonrpc"') :].splitlines()[0])["result"], run.text


def test_a_form_is_checked_field_by_field_and_can_be_edited(terminal, asks):
    asks(requestedSchema=FORM)
    first, second = ["", "Rome", "0", "3", "", "", ""], ["1984", "", "Y", "w", "tea, soup"]
    result, shown = answer(terminal, "y", *first, "e", *second, "y")
    content = {"city": "1984", "days": 2, "pets": True, "seat": "w", "meals": ["tea", "soup"]}
    assert result == {"action": "accept", "content": content}
    for words in ('"trips" asks', r"Where to?\x1b[2J", "w for Window", "minimum", "days = 3"):
        assert words in shown


@pytest.mark.parametrize(
    ("question", "lines", "action"),
    [
        ({"requestedSchema": FORM}, [""], "decline"),
        ({"requestedSchema": FORM}, ["y", "Rome", "", "", "", "", ""], "decline"),
        ({"requestedSchema": FORM}, ["y", "", "", ""], "cancel"),
        ({"requestedSchema": NO_FIELDS}, ["y"], "accept"),
        (PAGE, ["y"], "accept"),
        (PAGE, [""], "decline"),
    ],
)
def test_only_a_clear_yes_accepts(terminal, asks, question, lines, action):
    asks(**question)
    result, shown = answer(terminal, *lines)
    assert result["action"] == action
    assert ("on pay.example:" in shown) == (question is PAGE)


def test_without_a_terminal_the_server_is_told_that_nobody_can_answer(cli, asks):
    asks(requestedSchema=NO_FIELDS)
    assert "not supported" in cli("call", "mcp__trips__ping", "--yes", input="y\n").stdout


def test_without_a_terminal_a_tools_question_is_shown_and_left_unanswered(project, cli):
    code = """
        from hostkit import ToolContext

        def activate(api):
            api.register_tools([book])

        async def book(ctx: ToolContext) -> str:
            return f"answer: {await ctx.ask('Where to?')}"
    """
    project.site.add("trips", code)
    done = cli("call", "trips__book")
    assert (done.returncode, done.stdout) == (0, "answer: None\n")
    assert '"trips" asks: Where to?\nThere is no terminal' in done.stderr
