"""Each file's patch is that file's own change, whatever its name, its neighbours and git's settings."""

import subprocess

from tests.git.support import write
from worksworn.domain.value_objects.patch_text import patches_by_path, split_cut


def text(word, *more):
    return "".join(f"{line}\n" for line in (*(f"{word} {number}" for number in range(20)), *more))


def alone(project, old, new):
    """Return each file's patch, read by itself."""
    files = project.repositories.changes(project.repo, old, new)
    return {file.path: project.repositories.diff_of(project.repo, old, new, [file]) for file in files}


def test_a_files_patch_is_its_part_of_the_whole_whatever_the_names_around_it(project):
    before = {"config": text("config"), "other": text("config", "x"), "docs/a": text("a"), "docs/b": text("b")}
    old = project.commit(before | {"left": text("l"), "right": text("r"), "plain": "p\n", "tool": "t\n", "gone": "g\n"})
    write(project.path, dict.fromkeys([*before, "plain", "gone"]))
    (project.path / "docs").rmdir()
    (project.path / "plain").symlink_to("left")
    (project.path / "tool").chmod(0o755)
    odd = "*", "[lr]eft", "lef?", ":(top)left", ":!left", "lef\\t", "é", "\udcff", 'a "b"\n', "x b/x", "end ", "-p"
    new = project.commit(
        {
            # `config/extra` is the more like `config`, but git pairs it with `other`.
            "config/main": text("config", "own", "change", "here"),
            "config/extra": text("config", "x"),
            "docs": text("b", "now a file"),
            "gone/inside": "i\n",
            "left": text("r"),
            "right": text("l"),
            **{name: f"odd {number}\n" for number, name in enumerate(odd)},
        }
    )

    whole, files = (
        project.repositories.diff(project.repo, old, new),
        project.repositories.changes(project.repo, old, new),
    )
    patches = alone(project, old, new)

    assert patches == patches_by_path(whole)
    assert project.repositories.diff_of(project.repo, old, new, files) == whole
    assert "rename from config\nrename to config/main\n" in patches["config/main"]
    assert ("+own\n" in patches["config/main"], "+now a file\n" in patches["docs"]) == (True, True)
    assert (patches["plain"].count("diff --git"), "new mode 100755" in patches["tool"]) == (2, True)


def test_no_attribute_setting_or_stray_nul_hides_a_change_of_text(project, tmp_path):
    project.git("update-index", "--add", "--cacheinfo", f"160000,{project.base},lib")
    (project.path / "lib").mkdir()
    modules = '[submodule "lib"]\npath = lib\nurl = ./lib\nignore = all\n'
    old = project.commit({".gitattributes": "*.js -diff\n", ".gitmodules": modules})
    write(project.path, {".git/info/attributes": "*.css binary\n"})
    write(tmp_path, {"attributes": "*.py -diff\n"})
    project.git("config", "core.attributesFile", tmp_path / "attributes")
    project.git("update-index", "--cacheinfo", f"160000,{old},lib")
    hidden = {"a.js": "run()\n", "a.css": "run()\n", "a.py": "run()\n", "nul.c": "/* \0 */\n" + text("code", "run()")}
    new = project.commit(hidden | {"image.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256))})

    patches = alone(project, old, new)
    counts = {file.path: file.insertions for file in project.repositories.changes(project.repo, old, new)}

    assert patches == patches_by_path(project.repositories.diff(project.repo, old, new))
    assert [name for name in hidden if "+run()\n" not in patches[name]] == []
    assert [counts[name] for name in (*hidden, "image.png")] == [1, 1, 1, 22, 0]
    assert patches["image.png"].endswith("differ\n")
    assert f"+Subproject commit {old}\n" in patches["lib"]


def test_a_large_binary_file_hides_no_text_that_has_a_nul(project):
    big = {"a.png": bytes(range(256)) * 2000, "b.img": bytes(400_000), "c.img": bytes(280_000)}
    new = project.commit(big | {"nul.c": "/* \0 */\n" + text("code", "run()"), "z.c": "\0" + text("long") * 3000})
    small = project.limited(git_output_bytes=300_000)
    span = small.repo, project.base, new

    for patch in small.repositories.diff(*span), small.repositories.diff_of(*span, small.repositories.changes(*span)):
        patches = patches_by_path(patch)
        assert [name for name in patches if patches[name].endswith(" differ\n")] == list(big)
        assert (patches["nul.c"].endswith("+run()\n"), split_cut(patches["z.c"])[1][:4]) == (True, "run:")


def test_hundreds_of_files_are_read_at_once_or_in_batches_if_they_are_over_the_limit(project):
    new = project.commit({f"{number}.txt": text(number) for number in range(450)})
    span = project.repo, project.base, new
    files, whole = project.repositories.changes(*span), project.repositories.diff(*span)

    for each in project, project.limited(git_output_bytes=len(whole) // 4):
        assert each.repositories.diff_of(*span, files) == whole


def test_a_huge_file_displaces_no_other_and_its_note_has_a_command_that_prints_the_rest(project):
    old = project.commit({"config": text("config")})
    big = "a line of a long file\n" * 20_000 + "the end\n"
    new = project.commit({"config": None, "config/it's big": big, "config/main": text("config", "own")})
    small = project.limited(git_output_bytes=300_000)
    files = small.repositories.changes(small.repo, old, new)

    for patches in alone(small, old, new), patches_by_path(small.repositories.diff_of(small.repo, old, new, files)):
        (renamed, no_advice), (start, advice) = (split_cut(patches[f"config/{name}"]) for name in ("main", "it's big"))
        assert (renamed.endswith("+own\n"), no_advice, start.endswith("+a line of a long file\n")) == (True, None, True)
    rest = subprocess.run(advice.removeprefix("run: "), shell=True, capture_output=True, check=True, cwd="/")
    assert rest.stdout.endswith(b"+the end\n")
