"""The kinds of store that `hostkit.runtime.store` opens."""
