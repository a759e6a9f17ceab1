import os

from hostkit.skills import search
from hostkit.skills.loading import read_skills
from tests.skills.folders import in_lower_case, messages, write, write_skill


def found(folder):
    skills, diagnostics = read_skills(folder, "test", "own")
    return [skill.name for skill in skills], messages(diagnostics)


def test_nested_collections_are_found_nearest_first(tmp_path):
    for path in ("team/docs/a", ".curated/b", "z", "node_modules/x", ".git/y"):
        write_skill(tmp_path / path)
    write(tmp_path / "README.md", "Not a skill.")
    assert found(tmp_path) == (["z", "b", "a"], "")


def test_a_folder_may_itself_be_the_skill(tmp_path):
    write_skill(tmp_path / "tidy")
    assert found(tmp_path / "tidy") == (["tidy"], "")


def test_a_skill_may_hold_skills_but_not_among_its_resources(tmp_path):
    for path in ("kit", "kit/review", "kit/assets/template"):
        write_skill(tmp_path / path)
    write(tmp_path / "kit" / "docs" / "skill.md", "About skills.")
    names, said = found(tmp_path)
    assert names == ["kit", "review"]
    assert said.count("\n") == 1
    assert f"docs{os.sep}skill.md: counts as a file of the skill above it" in said
    assert f"template{os.sep}SKILL.md: counts as a file of the skill above it" in said


def test_a_file_name_in_another_case_loads_with_a_warning(tmp_path):
    in_lower_case(write_skill(tmp_path / "tidy"))
    names, said = found(tmp_path)
    assert names == ["tidy"]
    assert "Rename it to SKILL.md" in said


def test_the_depth_is_bounded_and_the_bound_is_reported(tmp_path):
    write_skill(tmp_path / "1/2/3/4/5/6/7/8/9/10/11/near")
    write_skill(tmp_path / "1/2/3/4/5/6/7/8/9/10/11/12/far")
    (tmp_path / "1/2/3/4/5/6/7/8/9/10/11/near/assets").mkdir()
    names, said = found(tmp_path)
    assert names == ["near"]
    assert "far: is over 12 levels deep" in said
    assert "assets" not in said


def test_the_number_of_folders_is_bounded_and_the_bound_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "MAX_FOLDERS", 3)
    for name in "abcd":
        write_skill(tmp_path / name)
    names, said = found(tmp_path)
    assert (names, "holds over 3 folders" in said) == (["a", "b", "c"], True)


def test_a_link_in_the_users_own_folder_is_followed(tmp_path):
    write_skill(tmp_path / "store" / "tidy")
    (tmp_path / "skills").mkdir()
    (tmp_path / "skills" / "tidy").symlink_to("../store/tidy")
    assert found(tmp_path / "skills") == (["tidy"], "")


def test_link_loops_and_broken_links_are_reported_and_cost_nothing_else(tmp_path):
    write_skill(tmp_path / "tidy")
    (tmp_path / "up").symlink_to(".")
    (tmp_path / "self").symlink_to("self")
    (tmp_path / "gone").symlink_to("nowhere")
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / "SKILL.md").symlink_to("SKILL.md")
    names, said = found(tmp_path)
    assert names == ["tidy"]
    assert "up: leads to a folder that was already searched" in said
    assert "self: is a link that leads in a circle" in said
    assert "odd/SKILL.md: is a link that leads in a circle" in said
    assert "gone: does not exist" in said


def test_namesakes_in_one_folder_get_distinct_qualified_names(tmp_path):
    for path in ("tidy", "a/tidy", "b/tidy"):
        write_skill(tmp_path / path)
    skills, _ = read_skills(tmp_path, "test", "own")
    assert [s.qualified_name for s in skills] == ["own:tidy", "own:tidy@a/tidy", "own:tidy@b/tidy"]


def test_every_public_skill_loads_as_a_plain_skill(shared_data):
    files = sorted((shared_data / "extensions").rglob("SKILL.md"))
    assert len(files) > 200
    loaded = {skill.path for file in files for skill in read_skills(file.parent, "test", "own")[0]}
    assert loaded == set(files)


def test_every_published_skill_is_found_from_the_top_of_its_collection(shared_data):
    top = shared_data / "extensions"
    assert len(found(top)[0]) == len(list(top.rglob("SKILL.md"))) > 200
