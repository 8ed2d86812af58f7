"""On random histories, our merge produces the same tree and the same conflicting paths as ``git merge --no-ff``."""

import os
from collections import Counter
from random import Random

from tests.git.support import ODD_NAMES, git
from worksworn.ports import Conflicted

SEEDS = int(os.environ.get("MERGE_SEEDS", "40"))
NAMES = [*ODD_NAMES[:6], "x.log", "d/y.log", "d/one", "d/two", "d/e/three", "f/four", "f", "pic.bin"]
ATTRIBUTES = ["*.log merge=union\n", "* merge=union\n", "*.txt binary\n", "one -merge\n", ""]


def text(rng):
    return "".join(f"{rng.random()}\n" for _ in range(12)).encode()


def put(files, name, content):
    for other in [other for other in files if other.startswith(name + "/") or name.startswith(other + "/")]:
        del files[other]
    files[name] = content


def change(rng, files):
    files = dict(files)
    for _ in range(rng.randint(1, 3)):
        name = rng.choice([name for name in files if not name.endswith(".gitattributes")] or NAMES)
        match rng.choice(["edit"] * 5 + ["rename", "delete", "add", "binary", "attributes", "move folder"]):
            case "edit" if name in files:
                lines = files[name].splitlines(keepends=True)
                lines[rng.choice([0, -1])] = f"{rng.random()}\n".encode()
                files[name] = b"".join(lines)
            case "rename" if name in files:
                put(files, rng.choice(NAMES), files.pop(name))
            case "delete":
                files.pop(name, None)
            case "binary":
                put(files, name, b"\0" + text(rng))
            case "attributes":
                put(files, rng.choice(["", "d/"]) + ".gitattributes", rng.choice(ATTRIBUTES).encode())
            case "move folder":
                files = {("g" + name[1:] if name.startswith("d/") else name): data for name, data in files.items()}
            case _:
                put(files, rng.choice(NAMES), text(rng))
    return files


def history(project, rng):
    """Create a base and three branches, the last of which may start from the first. Return the branches' tips."""
    base = {".gitattributes": rng.choice(ATTRIBUTES).encode()}
    for name in rng.sample(NAMES, 5):
        put(base, name, text(rng))
    trees, parents = [base], [None, 0, 0, rng.choice([0, 1])]
    for parent in parents[1:]:
        trees.append(change(rng, trees[parent]))
    script = b"reset refs/random\n"
    for number, (files, parent) in enumerate(zip(trees, parents, strict=True), 1):
        script += b"commit refs/random\nmark :%d\ncommitter T <t@example.com> %d +0000\ndata 0\n" % (number, number)
        script += (b"" if parent is None else b"from :%d\n" % (parent + 1)) + b"deleteall\n"
        for name, data in files.items():
            quoted = b"".join(b"\\%03o" % byte for byte in name.encode())
            script += b'M 644 inline "%s"\ndata %d\n%s\n' % (quoted, len(data), data)
        script += b"\nget-mark :%d\n" % number
    return project.git("fast-import", "--quiet", "--force", stdin=script).split()[1:]


def by_git_merge(folder, tip, source):
    git(folder, "reset", "-q", "--hard", tip)
    output = git(folder, "merge", "--no-ff", "--no-commit", source, check=False)
    if "Automatic merge failed" not in output:
        return git(folder, "write-tree")
    return Conflicted(tuple(sorted({e.split("\t", 1)[1] for e in git(folder, "ls-files", "-uz").split("\0")[:-1]})))


def test_our_merge_equals_that_of_git_merge(project, tmp_path):
    project.git("worktree", "add", "-q", "--detach", tmp_path / "oracle")
    # If our merge wrongly read attributes from the user's checkout, this would hide most conflicts.
    project.commit({".gitattributes": "* merge=union\n"})
    seen = Counter()
    for seed in range(SEEDS):
        first, tip, last = history(project, Random(seed))
        for source in (first, last):
            expected, ours = by_git_merge(tmp_path / "oracle", tip, source), project.merge(tip, source)
            seen[type(ours)] += 1
            if isinstance(ours, Conflicted):
                # If git marks no file as conflicting, we report the folder.
                assert ours == expected or expected == Conflicted(()), f"seed {seed}"
            else:
                assert project.git("rev-parse", ours + "^{tree}") == expected, f"seed {seed}"
                tip = ours
    assert min(seen[str], seen[Conflicted]) > SEEDS / 4
