"""When the SDK's span for a request is made, and which trace it continues."""

from mcp.server.context import CallNext, HandlerResult, ServerMiddleware
from opentelemetry import trace

from hostkit.bridges.server.served_call import Context


async def traced(sdk: ServerMiddleware[None], ctx: Context, call_next: CallNext) -> HandlerResult:
    """The SDK's middleware reads `traceparent` only from `_meta`, and costs time even if idle."""
    if "traceparent" in (ctx.meta or ()) or trace.get_current_span().get_span_context().is_valid:
        return await sdk(ctx, call_next)
    if ctx.request is not None and "traceparent" in (headers := ctx.request.headers):
        parent = {name: headers.get(name) for name in ("traceparent", "tracestate")}
        return await sdk(ctx.with_meta(parent), call_next)
    is_idle = isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    return await (call_next(ctx) if is_idle else sdk(ctx, call_next))
