"""The installed `hostkit` program, which is a real hostkit.exe on Windows."""

import json
import subprocess
import sys
from pathlib import Path

TEXT = 'größe 文件 🙂 "a & b" %PATH% C:\\dir\\'


def test_any_text_goes_in_as_an_argument_and_comes_out_of_a_pipe_as_utf_8(project, shop):
    project.configure('permissions.default = "allow"')
    program = Path(sys.executable).with_name("hostkit")
    command = [program, "call", "shop__echo", json.dumps({"text": TEXT}, ensure_ascii=False)]
    assert subprocess.check_output(command, cwd=project.folder).decode().strip() == TEXT
