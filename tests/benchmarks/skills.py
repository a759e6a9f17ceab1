"""Discovering 1,000 skills, against the specification's reference library."""

import tempfile
from pathlib import Path

from hostkit import Host
from hostkit.skills.loading import read_skills
from tests.benchmarks.harness import Report, compare

COUNT = 1000
ABOUT = "Merge, sort and tidy the notes of project {0}. Use when notes are scattered or repeated. "
HEADERS = {
    "name and description only": "",
    "with licence and metadata": 'license: MIT\nmetadata:\n  team: notes\n  version: "1.2"\n',
}


def write_skills(root: Path, extra: str) -> None:
    for number in range(COUNT):
        folder = root / f"skill-{number}"
        folder.mkdir()
        header = f"name: {folder.name}\ndescription: {ABOUT.format(number) * 2}\n{extra}"
        (folder / "SKILL.md").write_text(f"---\n{header}---\n" + "A line of advice.\n" * 300)


async def measure(root: Path):
    from skills_ref import read_properties

    def discover():
        assert len(read_skills(root, "benchmark", "benchmark")[0]) == COUNT

    def reference():
        assert len([read_properties(folder) for folder in sorted(root.iterdir())]) == COUNT

    async def whole_host():
        async with Host({"skills": [str(root)]}, discover=False) as host:
            assert len(host.skills()) == COUNT

    return await compare(
        {"hostkit": discover, "skills-ref": reference, "host": whole_host}, rounds=7
    )


async def run(report: Report):
    for title, extra in HEADERS.items():
        with tempfile.TemporaryDirectory() as folder:
            write_skills(Path(folder), extra)
            samples = await measure(Path(folder))
        peer = {"skills-ref": samples["skills-ref"]}
        ours = {"hostkit": samples["hostkit"]}
        report.table(f"Discover {COUNT:,} skills, {title}", ours | peer, {"skills-ref": 0.2})
        ours = {"hostkit: open, discover, screen and close": samples["host"]}
        report.table("The same in a whole host", ours | peer, {"skills-ref": 0.2})
