"""A host's tools, skills, hooks and commands in an agent made by LangChain's `create_agent`."""

from hostkit.bridges.extras import from_extra

with from_extra("langchain"):
    from hostkit.bridges.langchain.middleware import HostkitMiddleware

__all__ = ["HostkitMiddleware"]
