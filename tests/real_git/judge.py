"""Judges each step from git and the disk. Of the product's own records, it reads only what the user was shown."""

from collections import Counter
from pathlib import Path

from tests.real_git.belongings import Belongings
from tests.real_git.landings import has_change, judge_landing
from tests.real_git.leftovers import judge_leftovers
from tests.real_git.project import COPIED
from tests.real_git.reading import Broken, blob_id, contains, content_of, differing, git, reachable, refs_in
from tests.real_git.written_files import WrittenFiles


class Judge:
    """``views`` returns each task as the user sees it."""

    def __init__(self, project: Path, views, *, confined):
        self._project, self._views, self._confined = project, views, confined
        self.belongings = Belongings(project)
        self._theirs = self.belongings.read()
        self._written = WrittenFiles(project)
        self._refs, self._in_refs = None, set()
        self._touched = set()
        self._unflagged = {}
        """What each session changed of the user's, until that session ends."""
        self._deserved = set()
        """The flags for which an agent has given a reason."""
        self.approved = {}
        """The review of each task, from its approval until the user updates it."""
        self.to_land = {}
        """The review of each task that the user approved and asked to land."""
        self.landings = Counter()
        """The number of landings in each style, and of those that needed no commit."""
        self._committed = set()
        """The tasks that the engine has put on a branch in this step."""
        self._landed_as = {}
        self._archived_on_branch = set()

    def after_user(self, move, *, during_a_session):
        changes = self._changes()
        self._touched |= {name for kind, _, name in changes if kind == "file"}
        # Nothing on the disk says who wrote a hook.
        if during_a_session and any(name.startswith("hooks/") for _, _, name in changes):
            self._deserved.add("repository_changed")
        self._judge_work(may_lose=move.discards, reread=not move.discards)

    def after_agent(self, move, session, mark, before, after):
        """``before`` and ``after`` are the files in the session's folder."""
        changed = differing(before, after)
        self._touched |= {"library" if path.startswith("library/") else path for path in changed}
        if session.writes:
            self._written.add(session, mark, before, after, changed if move.edits else ())
            if move.discards:
                self._written.forget_discarded(session.directory)
        else:
            self._deserved.add("read_only_wrote")
        if changes := self._changes():
            if self._confined:
                raise Broken("nothing_of_the_users_changes", f"an agent in the sandbox changed {sorted(changes)}")
            self._deserved.add("repository_changed")
            self._unflagged.setdefault(session.id, []).extend(changes)
        self._judge_work(reread=not move.discards)

    def after_engine(self, ended=None, tidied=None):
        """``ended`` is the session that the step ended, and ``tidied`` the archived task that it cleaned up."""
        before, changes = self._theirs, self._changes()
        if changes := changes - self._landings(before, changes):
            raise Broken("nothing_of_the_users_changes", f"the engine changed {sorted(changes)}")
        self._judge_landed()
        self._judge_work()
        if ended:
            self._judge_flags(ended)
        if tidied:
            self._written.hand_over(tidied)
            self._note_tidied(next(view for view in self._views() if view.id == tidied))

    def after_a_look(self, view, inbox):
        """The engine has just compared the task with its branch."""
        self.after_engine()
        review = self.approved[view.id]
        if review.diff and has_change(self._project, review, review.branch) and (inbox or not view.landed_commit):
            raise Broken("landed_means_landed", f"{review.branch} has task {view.id}, which still asks to land")

    def count_clean_archives(self) -> int:
        """Judge what is left of the tasks that were archived while their branch had their work."""
        views = [view for view in self._views() if view.id in self._archived_on_branch]
        for view in views:
            judge_leftovers(self._project, view)
        return len(views)

    def at_the_end(self):
        """Every task is archived, so a checkout is no longer a place where the user would look."""
        self._judge_work(checkouts_count=False)
        self._judge_flags()

    def _changes(self):
        before, self._theirs = self._theirs, self.belongings.read()
        return differing(before, self._theirs)

    def _landings(self, before, changes):
        """Judge the landings among these changes, and return the changes that they account for."""
        allowed = set()
        for branch in {review.branch for review in self.to_land.values()}:
            ref = "ref", "project", f"refs/heads/{branch}"
            old, new = before.get(ref), self._theirs.get(ref)
            if ref in changes and old and new and (reviews := self._take_reviews(branch, old, new)):
                paths = judge_landing(self._project, reviews, old, new, self._touched)
                self.landings.update(f"{review.style} landings" for review in reviews)
                allowed |= {ref, *self._updated_files(before, ref[2], paths)}
        return allowed

    def _judge_landed(self):
        """Compare each change in what a task says of its landing with git."""
        committed, self._committed = self._committed, set()
        for view in self._views():
            commit, review = view.landed_commit, self.approved.get(view.id)
            is_new, self._landed_as[view.id] = commit and commit != self._landed_as.get(view.id), commit
            if view.id in committed and not is_new:
                raise Broken("landed_means_landed", f"task {view.id} is on its branch, and is not shown as landed")
            if is_new and view.id not in committed:
                if not (review and contains(self._project, review.branch, commit) and self._has(review, commit)):
                    raise Broken("landed_means_landed", f"task {view.id} is shown as landed, and git does not have it")
                self.landings["landings without a commit"] += bool(review.diff)

    def _has(self, review, commit):
        return contains(self._project, commit, review.commit) or has_change(self._project, review, commit)

    def _note_tidied(self, view):
        review = self.approved.get(view.id)
        is_there = review and view.landed_commit and contains(self._project, review.branch, view.landed_commit)
        if is_there and has_change(self._project, review, review.branch):
            self._archived_on_branch.add(view.id)

    def _take_reviews(self, branch, old, new):
        """Return the reviews of the tasks that the branch's new commits name. Each allows one landing."""
        trailers = "--format=%(trailers:key=Worksworn-Task,valueonly)"
        named = git(self._project, "log", "--first-parent", "--reverse", trailers, f"{old}..{new}").split()
        self._committed.update(named)
        return [
            self.to_land.pop(task) for task in named if task in self.to_land and self.to_land[task].branch == branch
        ]

    def _updated_files(self, before, ref, paths):
        """Yield what a landing may change in the branch's checkout: its paths, unless the user was editing them."""
        for checkout, git_dir in self.belongings.checkouts().items():
            for path in paths if content_of(git_dir / "HEAD") == f"ref: {ref}\n".encode() else ():
                file, staged = ("file", checkout.name, path), ("staged", checkout.name, path)
                if file not in before or blob_id(before[file][0]) in before.get(staged, ""):
                    yield from (file, staged)
                elif before[file] == self._theirs.get(file):
                    yield staged

    def _judge_work(self, *, may_lose=False, reread=False, checkouts_count=True):
        refs = (
            refs_in(self._project / ".git"),
            [content_of(each / "HEAD") for each in self.belongings.checkouts().values()],
        )
        if reread or refs != self._refs:
            self._refs, self._in_refs = refs, reachable(self._project)
        if self._in_refs is None:
            raise Broken("nothing_of_the_users_changes", "their repository has lost objects that its refs need")
        if blob_id(COPIED.encode()) in self._in_refs:
            raise Broken("no_copied_file_is_committed", "a ref in the user's repository reaches their .env")
        lost = self._written.lost(self._in_refs, self._shown, checkouts_count=checkouts_count)
        if lost and not may_lose:
            raise Broken("no_work_is_lost", f"nothing holds {lost}")

    def _shown(self):
        details = [flag.detail for view in self._views() for flag in view.flags]
        return "\n".join([*details, *(each.rescue_ref or "" for view in self._views() for each in view.subtasks)])

    def _judge_flags(self, ended=None):
        for view in self._views():
            flags = {flag.code: flag.detail for flag in view.flags}
            for code in flags.keys() & {"repository_changed", "read_only_wrote"} - self._deserved:
                raise Broken("nobody_is_blamed_wrongly", f"no agent gave a reason for {code}: {flags[code]}")
            changes = self._unflagged.get(ended.id) if ended and ended.brief.task.id == view.id else None
            if changes and "repository_changed" not in flags:
                raise Broken("nothing_of_the_users_changes", f"an agent changed {sorted(changes)}, with no flag")
