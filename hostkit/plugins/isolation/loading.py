"""The child's first job: importing the plugin, and telling the host what it declares."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

import attrs

from hostkit.errors import ExtensionError
from hostkit.plugins.code import Code, find_spec, importing, preloaded_modules
from hostkit.plugins.definition import Definition
from hostkit.plugins.isolation.pipes import HostPipes
from hostkit.plugins.registration import as_json
from hostkit.text import suggest
from hostkit.tools.walk import Json

# The host watches resident memory. This is for an allocation too quick for it to see, and leaves
# room for stacks and buffers that are reserved but never touched. A thread pool has those for each
# core: about 40 MB in OpenBLAS, of which NumPy and SciPy each bring a copy.
_RESERVED_FACTOR, _RESERVED_MB, _RESERVED_MB_PER_CORE = 2, 1024, 128


def load(pipes: HostPipes) -> Definition:
    """Answer the host's first request. If that fails, wait for the host to end this process."""
    done: list[Definition] = []

    def answer(request: Json) -> Json:
        _limit_memory(request["memory_limit_mb"])
        code = _find(request)
        with importing(request.get("what") or code.label):
            if by_file := bool(request.get("file") and not find_spec(code.module)):
                _import_file(code.module, request["file"])
            definition = Definition(code.load(fresh=request["fresh"] and not by_file))
        declaration = definition.declaration
        if code.distribution and not declaration.version:
            declaration = attrs.evolve(declaration, version=code.distribution.version)
        done.append(definition)
        return {
            "declaration": as_json(attrs.asdict(declaration, recurse=False)),
            "files": [str(path) for path in code.source_paths()],
        }

    pipes.peer.methods = {"load": answer}
    pipes.read_until(lambda: bool(done))
    return done[0]


def _find(request: Json) -> Code:
    """The code that the host names, or else the plugin in the child's own environment."""
    if "module" in request:
        return Code(request["module"], request["attribute"], preloaded_modules())
    from hostkit.plugins.discovery import discover

    if (name := request["plugin"]) not in (found := discover(request["group"])[0]):
        raise ExtensionError(
            f'the plugin "{name}" is not installed for {sys.executable}.{suggest(name, found)}'
        )
    point, distribution = found[name]
    distribution.check_hostkit()
    return Code(point.module, point.attr, preloaded_modules(), distribution)


def _import_file(name: str, file: str) -> None:
    """For a module that is not on `sys.path`, such as a test's."""
    spec: Any = spec_from_file_location(name, file)
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _limit_memory(megabytes: int | None) -> None:
    if megabytes and sys.platform == "linux":
        import resource

        most = resource.getrlimit(resource.RLIMIT_DATA)[1]
        room = _RESERVED_MB + _RESERVED_MB_PER_CORE * len(os.sched_getaffinity(0))
        limit = (_RESERVED_FACTOR * megabytes + room) * 2**20
        limit = limit if most == resource.RLIM_INFINITY else min(limit, most)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, most))
