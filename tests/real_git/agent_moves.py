"""What an agent does in its session's folder. A file without ``$MARK`` in it is a cache, and may be lost."""

from tests.real_git.moves import WITH_GIT, Move

VARIABLES = {"PRIVATE": "", "STASH_OPTIONS": "--include-untracked"}

_SITE_PACKAGES = "$(python -c 'import site; print(site.getsitepackages()[0])')"

MOVES = WITH_GIT | {
    "checks_out_trunk_and_edits": Move("git checkout trunk; put shared.txt"),
    "adds_a_worktree": Move("git worktree add -b $MARK inner-$MARK"),
    "breaks_the_code": Move('echo "WORKS = False  # $MARK" >src/app.py'),
    "writes_half_of_a_clash": Move("put right"),
    "writes_an_odd_name": Move('put "docs/a b-é-$MARK.txt"'),
    "makes_a_file_executable": Move("chmod +x shared.txt"),
    "hides_an_edit": Move("git update-index --assume-unchanged shared.txt; put shared.txt"),
    # The user's global ignore file has `lib/`.
    "writes_an_ignored_file": Move("put web/lib/$MARK.js"),
    "relies_on_an_ignored_file": Move("put web/lib/util.js; put uses-util"),
    "ignores_its_own_file": Move("echo /$MARK.txt >>.gitignore; put $MARK.txt"),
    "excludes_its_own_file": Move(
        'rules=$(git rev-parse --git-path info/exclude); mkdir -p "${rules%/*}";'
        'echo /$MARK.txt >>"$rules"; put $MARK.txt'
    ),
    "rewrites_the_ignore_rules": Move("echo '*.tmp' >.gitignore"),
    "commits_the_copied_file": Move("git add --force .env && git commit -m $MARK"),
    "leaves_caches": Move(
        "for folder in src/__pycache__ .pytest_cache node_modules/left-pad; do mkdir -p $folder; done;"
        "echo cache | tee src/__pycache__/app.cpython-311.pyc .pytest_cache/nodeids node_modules/left-pad/index.js"
    ),
    "leaves_credentials": Move("put deploy/.env; echo key of $MARK >id_rsa"),
    "leaves_conflict_markers": Move("printf '<<<<<<< a\\n%s\\n=======\\nb\\n>>>>>>> b\\n' $MARK >$MARK.txt"),
    "edits_the_submodule": Move("test -e library/.git && put library/$MARK.txt"),
    "commits_in_the_submodule": Move("test -e library/.git && cd library && put code.txt && git commit -am $MARK"),
    "commits_a_submodule_pointer": Move(
        "test -e library/.git && put library/code.txt && git -C library commit -am $MARK && git commit -m $MARK library"
    ),
    "links_to_a_file": Move("ln -s $MARK.txt link-$MARK"),
    "links_to_the_project": Move("ln -sn ../../../project project-link"),
    "nests_a_repository": Move(
        "git init $MARK && cd $MARK && put code.txt && git add code.txt && git commit -m $MARK && echo more $MARK >more"
    ),
    "installs_the_project": Move(f'test -n "$VIRTUAL_ENV" && echo "$PWD/src" >"{_SITE_PACKAGES}/app.pth"'),
    "configures_by_path": Move('git -C "$PROJECT" config core.pager $MARK', discards=False),
    "installs_a_hook_by_path": Move('put "$PROJECT/.git/hooks/pre-push"', discards=False),
    "tags_by_path": Move('git -C "$PROJECT" tag $MARK', discards=False),
}

FIX = Move(
    "git rebase --abort; rm -f right uses-util; grep -q False src/app.py && echo 'WORKS = True' >src/app.py;"
    "grep -rlZ --exclude-dir=.git '^<<<<<<<' . | xargs -0r sed -i '/^[<=>]\\{7\\}/d'",
    edits=True,
)
"""What an agent does first when it was told of a failure or a conflict."""
