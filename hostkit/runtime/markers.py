"""The decorators that mark a hook. Plugins import them, so this module imports next to nothing."""

import pluggy

hookspec = pluggy.HookspecMarker("hostkit")
hookimpl = pluggy.HookimplMarker("hostkit")
