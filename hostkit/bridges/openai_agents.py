"""A host's tools, skills, hooks and commands in an agent of the OpenAI Agents SDK."""

import asyncio
import json
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakKeyDictionary

import msgspec

from hostkit import Tool, ToolResult
from hostkit.adapters import ERROR_PREFIX, Json, data_url, run_on, schema, text_and_images
from hostkit.bridges.chat import Chat, ChatApprover
from hostkit.bridges.chats import MAX_TOOLS, Chats, ChatSource
from hostkit.bridges.extras import from_extra

with from_extra("openai-agents"):
    import agents
    from agents import RunContextWrapper
    from agents.tool_context import ToolContext
    from pydantic_core import from_json

__all__ = ["HostkitAgent", "run_config"]

Context = TypeVar("Context")

_FORMAT = "openai-responses"
_CONTROL = (
    agents.InputGuardrailTripwireTriggered,
    agents.OutputGuardrailTripwireTriggered,
    agents.ToolInputGuardrailTripwireTriggered,
    agents.ToolOutputGuardrailTripwireTriggered,
)
_STILL_PENDING = (
    f"{ERROR_PREFIX}This call has not run, as it needs a new approval. Make it again, with a JSON "
    "object for its arguments."
)


@dataclass(kw_only=True)
class HostkitAgent(agents.Agent[Context]):
    """An `Agent` that has a host's tools too. `ToolContext.context` is the run's `context`."""

    host: ChatSource
    approver: ChatApprover | None = None
    max_tools: int = MAX_TOOLS

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[no-untyped-call]
        self._chats = Chats(self.host, self.approver, self.max_tools)
        self._runs: WeakKeyDictionary[RunContextWrapper[Any], _Run] = WeakKeyDictionary()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "hooks" and not isinstance(value, _AgentHooks):
            value = _AgentHooks(value)
        super().__setattr__(name, value)

    async def run(self, input: Any, **options: Any) -> agents.RunResult:
        """`Runner.run` with commands, the conversation hooks and `run_config()`."""
        return await agents.Runner.run(self, **await self._with_hooks(input, options))

    async def run_streamed(self, input: Any, **options: Any) -> agents.RunResultStreaming:
        """`Runner.run_streamed` with commands, the conversation hooks and `run_config()`."""
        return agents.Runner.run_streamed(self, **await self._with_hooks(input, options))

    async def get_system_prompt(self, run_context: RunContextWrapper[Context]) -> str | None:
        own = await super().get_system_prompt(run_context)
        ours = await (await self._run_of(run_context)).chat.instructions()
        return "\n\n".join(filter(None, [own, ours])) or own

    async def get_all_tools(self, run_context: RunContextWrapper[Context]) -> list[agents.Tool]:
        own = await super().get_all_tools(run_context)
        run = await self._run_of(run_context)
        return [*own, *await run.tools(run_context, taken={tool.name for tool in own})]

    async def _run_of(self, wrapper: RunContextWrapper[Any], key: str | None = None) -> "_Run":
        """The SDK tells an agent nothing of its session, so only `run` can give a `key`."""
        run = self._runs.get(wrapper)
        # A resumed run may be given another context than the one that it was restored with.
        if run is None or run.context is not wrapper.context:
            # Call ids are unique only in a run, so the runs of one chat need ids of their own.
            if note := f"{uuid4().hex}/{key}" if key else None:
                _write_note(wrapper, self, "run", note)
            id, _, key = (note or _read_note(wrapper, "run") or "").partition("/")
            chat = await self._chats.open(key or None, wrapper.context)
            run = self._runs[wrapper] = _Run(self, chat, wrapper.context, id)
            await run.restore(wrapper)
        return run

    async def _with_hooks(self, input: Any, options: Json) -> Json:
        """The arguments for the `Runner`, which saves its input before an agent can see it."""
        config = options.get("run_config") or {}
        config = run_config(**config) if isinstance(config, dict) else config
        queue = config.input_queue or agents.RunInputQueue()
        if not isinstance(input, agents.RunState):
            given, session = options.get("context"), options.get("session")
            wrapper = given if isinstance(given, RunContextWrapper) else RunContextWrapper(given)
            key = session.session_id if session is not None else options.get("conversation_id")
            run = await self._run_of(wrapper, key)
            input = await _prompt(run.chat, input)
            await run.save(wrapper)
            options = options | {"context": wrapper}
        hooks = _RunHooks(options.get("hooks"), self, queue)
        config = replace(config, input_queue=queue)
        return options | {"input": input, "hooks": hooks, "run_config": config}


def run_config(**settings: Any) -> agents.RunConfig:
    """A `RunConfig` under which a call to an unlisted tool goes back to the model.

    By default the SDK ends the run there, before any method or hook of the agent can step in.
    """
    settings.setdefault("tool_error_formatter", _advice)
    return agents.RunConfig(tool_not_found_behavior="return_error_to_model", **settings)


class _Run:
    """One agent's part in one run.

    The SDK asks `needs_approval` before it starts a tool, and only the pipeline knows the answer.
    So a call starts there, and once it is permitted it stops until the SDK invokes the tool.
    """

    def __init__(self, agent: agents.Agent[Any], chat: Chat, context: Any, id: str) -> None:
        self.chat = chat
        self.context = context
        self._agent = agent
        self._id = id
        # The name of the note that holds the chat's snapshot, its text and its revision.
        self._note_name = f"chat of {chat.conversation.user!r}"
        self._note: str | None = None
        self._noted = 0
        self._running = 0
        self._declared: dict[Tool, agents.FunctionTool] = {}
        self._call_before: dict[str, str] = {}
        self._started: dict[str, tuple[asyncio.Task[ToolResult | None], asyncio.Event]] = {}

    async def tools(self, wrapper: RunContextWrapper[Any], taken: set[str]) -> list[agents.Tool]:
        await self.restore(wrapper)
        tools = {tool.name: tool for tool in await self.chat.tools()}
        for id, asked in list(self.chat.asked.items()):
            run_id, _, call_id = id.partition("/")
            if run_id != self._id or not self.chat.is_waiting(id):
                continue
            if wrapper.is_tool_approved(name := asked["name"], call_id) is False:
                reason = wrapper.get_rejection_message(name, call_id)
                await self.chat.refuse(id, reason, wrapper.context)
            else:  # If its tool has gone meanwhile, the pipeline tells the model so.
                tools.setdefault(name, Tool(name=name, handler=dict))
        ours = [tool for name, tool in tools.items() if name not in taken]
        self._declared = {tool: self._declared.get(tool) or self._declare(tool) for tool in ours}
        return list(self._declared.values())

    async def expect(self, wrapper: RunContextWrapper[Any], response: agents.ModelResponse) -> None:
        """Get ready for the calls in a model's answer."""
        self.chat.start_step()
        declared = {tool.name: tool for tool in self._declared.values()}
        actions = [item for item in response.output if item.type not in ("message", "reasoning")]
        calls = [one for one in actions if one.type == "function_call" and one.name in declared]
        if calls and await self.chat.can_pause():
            # Given a `needs_approval` function, the SDK would ask a person to approve broken JSON.
            broken = {call.name for call in calls if not _is_object(call.arguments)}
            for name in {call.name for call in calls}:
                ask = partial(self._needs_approval, name)
                declared[name].needs_approval = False if name in broken else ask
        ids = [c.call_id for c in calls if wrapper.is_tool_approved(c.name, c.call_id) is not False]
        self._call_before = {id: f"{self._id}/{before}" for before, id in pairwise(ids)}
        if len(ids) < len(actions):  # Any other action may pause the run, or hand it off.
            await self.save(wrapper)

    async def save(self, wrapper: RunContextWrapper[Any]) -> None:
        """Leave the chat where a `RunState`, and the next agent after a handoff, will find it."""
        snapshot = await self.chat.snapshot()
        if snapshot["revision"] > self._noted:
            self._note, self._noted = _as_json(snapshot), snapshot["revision"]
            _write_note(wrapper, self._agent, self._note_name, self._note)

    async def restore(self, wrapper: RunContextWrapper[Any]) -> None:
        if (note := _read_note(wrapper, self._note_name)) and note != self._note:
            self._note = note
            await self.chat.restore(json.loads(note))

    def _declare(self, tool: Tool) -> agents.FunctionTool:
        return agents.FunctionTool(
            name=tool.name,
            description=tool.description,
            params_json_schema=schema(tool, _FORMAT),
            on_invoke_tool=partial(self._invoke, tool.name),
            strict_json_schema=False,
        )

    async def _needs_approval(
        self, name: str, wrapper: RunContextWrapper[Any], arguments: Json, call_id: str
    ) -> bool:
        settled, invoked = asyncio.Event(), asyncio.Event()

        async def until_invoked() -> None:
            settled.set()
            await invoked.wait()

        on_permit = partial(run_on, asyncio.get_running_loop(), until_invoked)
        # The SDK can put a call off only by asking about it, which is too much for a mere read.
        may_hold = not self.chat.conversation.is_read_only(name, arguments)
        call = asyncio.create_task(
            self._call(wrapper, call_id, name, arguments, may_hold=may_hold, on_permit=on_permit)
        )
        call.add_done_callback(lambda _: settled.set())
        if sdk_task := asyncio.current_task():  # A hook or a guardrail may stop the SDK's part.
            sdk_task.add_done_callback(lambda _: call.cancel())
        await settled.wait()
        if call.done() and call.result() is None:
            return True
        self._started[call_id] = (call, invoked)
        return False

    async def _invoke(self, name: str, context: ToolContext[Any], arguments: str) -> Any:
        call_id = context.tool_call_id
        if call_id in self._started:
            call, invoked = self._started.pop(call_id)
            invoked.set()
            result = await call
        else:
            result = await self._call_at_once(context, call_id, name, arguments)
        if result is None:
            return _STILL_PENDING
        text, images = text_and_images(result, _FORMAT)
        pictures = [agents.ToolOutputImage(image_url=data_url(image)) for image in images]
        return [agents.ToolOutputText(text=text), *pictures] if pictures else text

    async def _call_at_once(
        self, wrapper: RunContextWrapper[Any], call_id: str, name: str, arguments: str
    ) -> ToolResult | None:
        """Make a call for which the SDK did not ask `needs_approval`, such as an approved one."""
        id = f"{self._id}/{call_id}"
        approved = wrapper.is_tool_approved(name, call_id) or None
        # Only `always_approve` covers a call id that the run has never seen.
        always = (
            approved
            and id not in self.chat.asked
            and bool(wrapper.is_tool_approved(name, uuid4().hex))
        )
        result = await self._call(
            wrapper,
            call_id,
            name,
            arguments,
            may_hold=False,
            answer=approved,
            approved=bool(always),
        )
        if result is None:  # The run cannot pause any more, so nobody will answer this.
            del self.chat.asked[id]
            await self.save(wrapper)
        return result

    async def _call(
        self,
        wrapper: RunContextWrapper[Any],
        call_id: str,
        name: str,
        arguments: Any,
        **options: Any,
    ) -> ToolResult | None:
        self._running += 1
        try:
            return await self.chat.call(
                f"{self._id}/{call_id}",
                name,
                arguments,
                step=self,
                after=self._call_before.pop(call_id, None),
                context=wrapper.context,
                provider_id=call_id,
                propagate=_CONTROL,
                **options,
            )
        finally:
            self._running -= 1
            if not self._running:  # The run cannot pause before the last of them has ended.
                await self.save(wrapper)


class _Forwarding:
    """Passes the SDK's hooks on to the application's own, but for those that a subclass has."""

    def __init__(self, own: Any) -> None:
        self.own = own
        for name in dir(own) if own is not None else ():
            if name.startswith("on_") and name not in vars(type(self)):
                setattr(self, name, getattr(own, name))

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("own"), name)


class _AgentHooks(_Forwarding, agents.AgentHooks[Any]):
    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Any, response: agents.ModelResponse
    ) -> None:
        if self.own is not None:
            await self.own.on_llm_end(context, agent, response)
        if isinstance(agent, HostkitAgent):
            await (await agent._run_of(context)).expect(context, response)


class _RunHooks(_Forwarding, agents.RunHooks[Any]):
    def __init__(self, own: Any, first: HostkitAgent[Any], queue: agents.RunInputQueue) -> None:
        super().__init__(own)
        self._first = first
        self._queue = queue

    async def on_agent_end(self, context: RunContextWrapper[Any], agent: Any, output: Any) -> None:
        if self.own is not None:
            await self.own.on_agent_end(context, agent, output)
        run = await (agent if isinstance(agent, HostkitAgent) else self._first)._run_of(context)
        if reason := await run.chat.after_reply(output):
            self._queue.add_input(reason)
        await run.save(context)


def _write_note(
    wrapper: RunContextWrapper[Any], agent: agents.Agent[Any], name: str, text: str
) -> None:
    """Keep text with a run, as the reason for refusing a tool that cannot exist.

    A `RunState` has no field for others' data, and its approvals are the one part that holds text,
    can be reached from an agent, and is restored even under a `context_override`.
    """
    item = agents.ToolApprovalItem(agent, {}, tool_name=f"hostkit: {name}")
    wrapper.reject_tool(item, always_reject=True, rejection_message=text)


def _as_json(snapshot: object) -> str:
    try:
        return msgspec.json.encode(snapshot).decode()  # Ten times as quick on stored outputs.
    except UnicodeEncodeError:  # It refuses lone surrogates.
        return json.dumps(snapshot)


def _read_note(wrapper: RunContextWrapper[Any], name: str) -> str | None:
    return wrapper.get_rejection_message(f"hostkit: {name}", "note")


async def _prompt(chat: Chat, input: Any) -> Any:
    """A run's input, with the user's new message put through the hooks."""
    send = partial(chat.before_prompt, text_of=_text_of, part_of=_text_part)
    match input:
        case str():
            return await send(input)
        case [*earlier, {"role": "user", "content": content} as last]:
            return [*earlier, {**last, "content": await send(content)}]
    return input


def _text_of(part: Json) -> str | None:
    return part["text"] if part.get("type") == "input_text" else None


def _text_part(text: str) -> Json:
    return {"type": "input_text", "text": text}


def _is_object(text: str) -> bool:
    try:
        return isinstance(from_json(text, allow_inf_nan=False), dict)
    except ValueError:
        return False


def _advice(error: agents.ToolErrorFormatterArgs[Any]) -> str | None:
    if error.kind != "tool_not_found":
        return None
    return (
        f"{ERROR_PREFIX}That tool is not listed, so it did not run. If you have "
        "search_tools, search for its name and call it again."
    )
