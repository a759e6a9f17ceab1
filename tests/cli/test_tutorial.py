"""The tutorial, followed step by step. Only pip is stood in for."""

import re
import subprocess
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


@pytest.mark.external
def test_every_command_of_the_tutorial_prints_what_the_page_shows(project):
    compared = 0
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
        if named := re.match(r"# file: (\S+)\n", block):
            project.write(named[1], block)
        for step in re.split(r"(?m)^\$ ", block)[1:] if kind == "console" else ():
            line, _, shown = step.partition("\n")
            if line.startswith("pip install"):
                project.site.install("hostkit-notes", notes="hostkit_notes:NotesPlugin")
                source = project.folder / "notes/src/hostkit_notes"
                (project.site.folder / source.name).symlink_to(source)
                continue
            done = subprocess.run(
                line, shell=True, cwd=project.folder, capture_output=True, text=True
            )
            assert done.returncode == 0, (line, done.stdout, done.stderr)
            # A pipe gets no heading and no wrapping.
            words = " ".join(re.sub(r"\A[A-Z ]+\n", "", shown).split())
            assert words in " ".join(done.stdout.split()), line
            compared += bool(words)
    assert compared > 5
