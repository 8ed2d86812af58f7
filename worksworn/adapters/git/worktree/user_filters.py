"""Keeps git from running a script that an agent wrote, while we only read a checkout.

Git runs a filter or a merge driver in the checkout's top folder, so one that names a script of the repository gets the
agent's version of it.
"""

from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext

_PROGRAMS = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$"
_IN_USER_CHECKOUT = 'unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd "$WORKSWORN_FILTER_FOLDER" || exit; '


def for_reading(context: RepoContext, user_repo: RepoContext) -> RepoContext:
    """Return a context whose filters run in the user's own checkout, and whose merge drivers do not run.

    A filter gets the content on its standard input. Without the filter, an unedited file would look changed.
    """
    settings = {}
    for row in context.run("config", "-z", "--get-regexp", _PROGRAMS, ok=ANY_STATUS).paths:
        key, _, command = row.partition("\n")
        if key.startswith("merge."):
            settings[key] = "false"
        else:
            # Git LFS runs nothing of the checkout's, and asks for the size of the file in its own folder.
            stays = not command or command.startswith(("git-lfs ", "git lfs "))
            settings[key] = command if stays else _IN_USER_CHECKOUT + command
    return context.using(settings, WORKSWORN_FILTER_FOLDER=str(user_repo.directory))
