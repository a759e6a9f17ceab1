"""A chat service for many users, in which an approval is answered by a later request."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

import model
import msgspec
from chats import saved_chat
from shop import Shop
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from hostkit import (
    Approval,
    ApprovalPending,
    ApprovalRequest,
    Conversation,
    Host,
    StorageError,
    ToolError,
)

T = TypeVar("T")

DATA = Path(os.environ.get("SERVICE_DATA", "data")).absolute()
# This stands in for your own sign-in. hostkit needs only the id that comes out of it.
USERS = {"Bearer ada-token": "ada", "Bearer bo-token": "bo"}
MAX_STEPS = 25


class Prompt(msgspec.Struct):
    text: str


async def ask_later(request: ApprovalRequest) -> Approval:
    return Approval.LATER


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Host]]:
    """Each worker has one host for all of its users."""
    config = {
        # Without a URL, the workers share the data folder.
        "store": os.environ.get("STORE_URL"),
        "audit_file": str(DATA / "audit.jsonl"),
        "plugins": {"shop": {"required": True, "config": {"ledger": str(DATA / "refunds.jsonl")}}},
    }
    async with Host(config, plugins=[Shop], approver=ask_later, discover=False, home=DATA) as host:
        yield {"host": host}


async def show(request: Request) -> JSONResponse:
    async with open_chat(request) as (chat, messages):
        return JSONResponse({"messages": messages, "pending": questions(chat)})


async def send(request: Request) -> JSONResponse:
    prompt = await body(request, Prompt)
    async with open_chat(request) as (chat, messages):
        if chat.pending():
            raise HTTPException(409, "Answer the pending approvals first.")
        try:
            messages.append({"role": "user", "content": await chat.before_prompt(prompt.text)})
        except ToolError as refusal:
            raise HTTPException(422, str(refusal)) from None
        return await go_on(chat, messages)


async def approve(request: Request) -> JSONResponse:
    answers = await body(request, dict[str, bool])
    async with open_chat(request) as (chat, messages):
        if not answers or not answers.keys() <= {question.id for question in chat.pending()}:
            raise HTTPException(409, "That approval is not pending.")
        return await go_on(chat, messages, answers)


async def go_on(
    chat: Conversation, messages: list[model.Message], answers: dict[str, bool] | None = None
) -> JSONResponse:
    """Run the model and its tools until it has a reply, or a call needs an approval."""
    try:
        if answers:
            messages += await chat.resume(answers)
        for _ in range(MAX_STEPS):
            content = await model.complete(chat.instructions(), chat.menu("anthropic"), messages)
            messages.append({"role": "assistant", "content": content})
            if results := await chat.run("anthropic", content):
                messages += results
                continue
            reply = "".join(block["text"] for block in content if block["type"] == "text")
            if (reason := await chat.after_reply(reply)) is None:
                return JSONResponse({"reply": reply})
            messages.append({"role": "user", "content": reason})
    except ApprovalPending:
        return JSONResponse({"pending": questions(chat)}, 202)
    except StorageError as error:  # The turn stays paused, so the answer can be sent again.
        return JSONResponse({"error": str(error)}, 503)
    return JSONResponse({"reply": f"No answer after {MAX_STEPS} steps."})


@asynccontextmanager
async def open_chat(request: Request) -> AsyncIterator[tuple[Conversation, list[model.Message]]]:
    """Restore the caller's conversation and its messages, and save both afterwards."""
    if (id := USERS.get(request.headers.get("Authorization", ""))) is None:
        raise HTTPException(401, "Send a user's token.", {"WWW-Authenticate": "Bearer"})
    user = await request.state.host.for_user(id)
    async with saved_chat(DATA / "chats", id, request.path_params["name"]) as saved:
        chat = user.conversation(state=saved["state"])
        yield chat, saved["messages"]
        saved["state"] = chat.state()


async def body(request: Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.body(), type=shape)
    except msgspec.DecodeError as error:
        raise HTTPException(400, str(error)) from None


def questions(chat: Conversation) -> list[dict[str, Any]]:
    return [
        {"id": one.id, "tool": one.tool.name, "arguments": one.arguments, "reason": one.reason}
        for one in chat.pending()
    ]


routes = [
    Route("/chats/{name}", show),
    Route("/chats/{name}/messages", send, methods=["POST"]),
    Route("/chats/{name}/approvals", approve, methods=["POST"]),
]
app = Starlette(routes=routes, lifespan=lifespan)
