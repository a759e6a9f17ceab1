"""The command `completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from hostkit.cli import output
from hostkit.cli.session import Session, command


class _Bash(BashComplete):
    """A script that joins the words that bash splits at colons, so that `mcp:files` completes."""

    source_template = r"""_hostkit_completion() {
    local words=() word last kind value IFS=$'\n'
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        if [[ $word == : || $last == : ]]; then words[-1]+=$word; else words+=("$word"); fi
        last=$word
    done
    word=${words[-1]}
    while IFS=, read -r kind value; do
        case $kind in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain) COMPREPLY+=("${value#"${word%%"${word##*:}"}"}") ;;
        esac
    done < <(env COMP_WORDS="${words[*]}" COMP_CWORD=$((${#words[@]} - 1)) \
        %(complete_var)s=bash_complete "$1")
}
complete -o nosort -F _hostkit_completion %(prog_name)s
"""


_SHELLS = {"bash": _Bash, "zsh": ZshComplete, "fish": FishComplete}


@command
@click.argument("shell", type=click.Choice(list(_SHELLS)))
def completion(session: Session, shell: str) -> None:
    """Print the script that completes commands, options and names in a shell.

    \b
    ~/.bashrc                   eval "$(hostkit completion bash)"
    ~/.zshrc                    eval "$(hostkit completion zsh)"
    ~/.config/fish/config.fish  hostkit completion fish | source
    """
    root = click.get_current_context().find_root().command
    script = _SHELLS[shell](root, {}, "hostkit", "_HOSTKIT_COMPLETE").source()
    # As text it would get CRLF line endings on Windows, which these shells cannot read.
    output.write(script.encode(), end_line=False)
