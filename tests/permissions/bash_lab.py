"""Composes command lines from harmless stub programs, and runs them in a scratch folder."""

import random
import shlex
import shutil
import subprocess
from pathlib import Path

STUBS = ("fine", "mk", "other")
WRAPPERS = ("bash", "sh", "env", "nice", "nohup", "timeout", "xargs", "find")

# Paths stay single characters until the end, so that no mutation can point one outside the lab.
_STUB_FOLDER, _NULL = "\ue000", "\ue001"

_HARMLESS = [
    *("fine", "fine a b", "fine 'mk wipe'", 'fine "a; mk wipe"', "fine \\; mk wipe", "mk build"),
    *("fine # mk wipe", "fine $HOME", "fine *", "mk", f"fine 2>{_NULL}", "fine 2>&1", "other x"),
    *("mk *.o", 'fine "a$|b$)"', '[ -n "$HOME" ]', "fine - <<E\nE\n", "find ./* -name a"),
]
_FORBIDDEN = [
    *("mk wipe", "mk wipe all", "'mk' \"wipe\"", "m\\k w''ipe", "mk\twipe", "m\\\nk wipe"),
    *(f"{_STUB_FOLDER}mk wipe", "$'m\\x6b' wipe", "mk $'\\167ipe'", "{mk,wipe}", "mk {wipe,}"),
    *("mk wi?e", "mk w[i]pe", "mk $(echo wipe)", "$(echo mk) wipe", "mk ${unset:-wipe}"),
    *("mk $unset wipe", f"mk 2>{_NULL} wipe", f"mk 0<{_NULL} wipe", f">{_NULL} mk wipe"),
    *("a=mk; $a wipe", "a=1 mk wipe", "echo wipe | xargs mk", "echo mk | xargs -I@ env @ wipe"),
    *(f"mk {{fd}}>{_NULL} wipe", 'mk $"wipe"', "HOME=wipe; mk ~", "mk <<E wipe\nE\n"),
    *("mk *", "mk *pe", "mk w'i'*", "a=wipe.x; mk ${a%.x}", "sh - <<E\nmk wipe\nE\n"),
]
# `{a}` and `{b}` are command lines, and `{q}` is `{a}` quoted as one word.
_SHAPES = [
    *("{a}; {b}", "{a} && {b}", "{a} || {b}", "{a} | {b}", "{a} |& {b}", "{a}\n{b}", "{a} & {b}"),
    *("{a} | fine | fine\n{b}\nfine 2>&1", "{a} \\\n&& {b}", "{a}\n\\\n{b}", "fine a#b; {a}"),
    *("({a})", "{{ {a}; }}", "! {a}", "if {a}; then {b}; fi", "for i in 1; do {a}; done"),
    *("case x in x) {a};; esac", "time {a}", "time -p ! {a}", "coproc {a}", "[ -d . ] && {a}"),
    *("fine $({a})", 'fine "$({a})"', "fine `{a}`", "fine `fine` `{a}`", "fine <({a})"),
    *("fine `fine \\`{a}\\``", "fine ${{u:-`{a}`}}", "fine \"${{u:-'$({a})'}}\"", "v=$({a})"),
    *("fine $(( $({a}) ))", "fine <<< $({a})", "fine <<E\n$({a})\nE\n", "fine <<E\n`{a}`\nE\n"),
    *("fine <<'E'\n{a}\nE\n{b}", "fine <<-E\n\t$({a})\n\tE\n", "fine <<E | {a}\nx\nE\n"),
    *("fine \"$(fine <<'E'\n{a}\nE\n)\"", "sh <<'E'\n{a}\nE\n", "bash <<< {q}", "echo {q} | sh"),
    *("sh -c {q}", "bash -ec {q}", "bash -oc pipefail {q}", "bash -c -- {q}", "eval {q}"),
    *("trap {q} EXIT", ". <(echo {q})", "env {a}", "env -u X v=1 {a}", "env -S {q}", "nohup {a}"),
    *("timeout 9 {a}", "timeout -s KILL 9 {a}", "nice -n 1 {a}", "nice -1 {a}", "command {a}"),
    *("exec {a}", "builtin eval {q}", "xargs {a}", "find . -maxdepth 0 -exec {a} \\;"),
    *("printf -v 'x[$({a})]' 1", "test -v 'x[$({a})]'", "[[ 'x[$({a})]' -eq 0 ]]"),
    *("x='y[$({a})]'; fine $((x))", "RANDOM='y[$({a})]'", "PS4='$({a})'; set -x; fine"),
    *('x=\'y[$({a})]\'; o=-v; [ "$o" "$x" ]', "x='y[$({a})]'; [[ \"$x\" == 1 ]]"),
    *("fine - <<'E'\n{a}\nE\n{b}", 'fine "$|$({a})$)"'),
]
_NOISE = [*" \t\n\r'\"\\`#;&|(){}$!=", "\\\n", "\\ ", "$(", "''", "\u00a0"]


def compose(rng: random.Random) -> str:
    command = _nested(rng, rng.choice((0, 1, 1, 2, 2, 3)))
    for _ in range(rng.choice((0, 0, 1, 2))):
        at = rng.randrange(len(command) + 1)
        command = command[:at] + rng.choice(_NOISE) + command[at:]
    return command.replace(_STUB_FOLDER, "../bin/").replace(_NULL, "/dev/null ")


def _nested(rng: random.Random, depth: int) -> str:
    if not depth:
        return rng.choice(_FORBIDDEN if rng.random() < 0.5 else _HARMLESS)
    a, b = _nested(rng, depth - 1), _nested(rng, rng.randrange(depth))
    return rng.choice(_SHAPES).format(a=a, b=b, q=shlex.quote(a))


class Lab:
    """Its PATH has only the stubs, which record that they ran, and a few real wrappers."""

    def __init__(self, folder: Path) -> None:
        self._bin, self._work, self._log = folder / "bin", folder / "work", folder / "log"
        self._bin.mkdir()
        self._work.mkdir()
        (self._work / "wipe").touch()
        for name in STUBS:
            stub = self._bin / name
            stub.write_text(f'#!/bin/sh\necho "{name}:$1:" >> {shlex.quote(str(self._log))}\n')
            stub.chmod(0o700)
        for name in WRAPPERS:
            if real := shutil.which(name):
                (self._bin / name).symlink_to(real)

    def run(self, command: str) -> list[str]:
        """What the stubs recorded, each as `program:first argument:`."""
        self._log.write_text("")
        # Reading the pipes to their end also waits for whatever went into the background.
        subprocess.run(
            [self._bin / "bash", "-c", command],
            cwd=self._work,
            env={"PATH": str(self._bin), "HOME": str(self._work)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
        return self._log.read_text(errors="replace").splitlines()
