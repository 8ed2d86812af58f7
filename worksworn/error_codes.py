"""The meaning of every error code, block code and review flag, and what to do about it.

``make reference`` turns this catalog into docs/reference/errors.md, so the texts are Markdown. The package never
imports it. A test fails if the source raises a code that is missing here, or if a code here is never raised.
"""

ERROR_CODES: dict[str, dict[str, str]] = {
    "Any command": {
        "forbidden": (
            "The actor may not do this. "
            "Most often an agent tried something that only a user may do, so do it yourself, outside any session."
        ),
        "illegal_move": (
            "The task or subtask is not in a status that allows the command. "
            "Check its status with `worksworn show TASK`."
        ),
        "ambiguous_id": "The prefix matches more than one id. Type more of the id.",
        "invalid_command": (
            "What was sent is not a command, or one of its fields or its actor has the wrong type. "
            "Fix what the message names."
        ),
        "invalid_arguments": (
            "An argument of a method or a tool is missing, has the wrong type or is out of range. "
            "Fix what the message names."
        ),
        "invalid_comment": (
            "A rejection's comment, a retry's note, a reason or a merge message is empty or too long. Rewrite it."
        ),
        "invalid_message": "A commit message is empty, is too long or has a control character. Rewrite it.",
        "invalid_request_id": "The request id is not a string, is empty or is too long. Choose another.",
        "request_id_reused": (
            "This request id was already used for a different command. Use a new id for each distinct command."
        ),
    },
    "Unknown ids": {
        "task_not_found": (
            "No task has this id or prefix, or landed as this commit. `worksworn board` lists the tasks."
        ),
        "subtask_not_found": (
            "No subtask has this id or prefix, or it belongs to another task. "
            "`worksworn show TASK` lists a task's subtasks."
        ),
        "session_not_found": "No session has this id or prefix. `worksworn transcript` also takes a task or a subtask.",
        "approval_not_found": "No permission request has this id or prefix. `worksworn inbox` lists the pending ones.",
        "worktree_not_found": (
            "No worktree that worksworn made has this id or contains this path. `worksworn worktree list` lists them."
        ),
        "job_not_found": "No merge job has this id or prefix. `worksworn queue list` lists the jobs.",
        "lane_not_found": (
            "A work item or a merge job refers to a lane that is not in the log. "
            "Run `worksworn verify` to check the log."
        ),
    },
    "Creating and changing tasks": {
        "invalid_task": (
            "The task's contract or options are not valid, for example because a text is empty or too long. "
            "Fix each problem that the message lists."
        ),
        "invalid_plan": (
            "The plan is not valid, for example because its dependencies form a cycle or name an unknown subtask. "
            "Fix each problem that the message lists."
        ),
        "invalid_limit": (
            "A budget or a round limit is not valid, or the task is already past that round. Give a higher number."
        ),
        "workspace_missing": (
            "The task's workspace, or the current folder, does not exist or is not a folder. Name a folder that exists."
        ),
        "empty_description": (
            "The task has no description to plan from. Add one with `worksworn edit TASK --description TEXT`."
        ),
        "parent_not_done": "A follow-up task can only be based on a task that is done. Approve the parent first.",
        "unconfirmed": (
            "No user has confirmed the task's permission or the commands in `worksworn.toml`. "
            "Confirm them with `worksworn start TASK --yes`, or pass `--yes` to the worktree command or `prove`."
        ),
        "stale_confirmation": (
            "The task's settings or commands changed after you read them. Read them again, then confirm."
        ),
        "check_not_found": (
            "The task has no check with the name that was given as a goal. Use one of the names in the message."
        ),
        "budget_spent": "The task has used up one of its budgets. Raise it with `worksworn retry TASK --budget KEY=N`.",
        "round_limit": (
            "The task was rejected in its last allowed round. "
            "Raise the limit with `worksworn retry TASK --max-rounds N`, or approve the task."
        ),
        "task_busy": (
            "The task still has a session or a merge, or another process is working on its pull request. "
            "Let that finish, then try again."
        ),
    },
    "Reviewing and landing": {
        "stale_decision": (
            "The task, subtask or merge job has changed since the `fingerprint` that you sent as `seen`. "
            "Read it again, then decide."
        ),
        "stale_approval": (
            "The commit that you named is not the one under review, or its prefix is too short. "
            "Review the current commit, then approve that."
        ),
        "not_delivered": "The subtask cannot be approved until its work is merged. Wait for its merge job.",
        "triage_open": (
            "A triage session is still choosing what to redo after the last rejection. Wait for it to finish."
        ),
        "job_prepared": (
            "The subtask cannot be waived, because its merge has passed its checks and is landing. "
            "Reject the subtask afterwards if its work must change."
        ),
        "landing_differs": (
            "The task's landing is already queued or done, with another style or message. "
            "Cancel its job and land it again, or change the landed commit with git."
        ),
        "nothing_to_land": (
            "The task ran without git, or changed nothing, or the branch already has its change. There is nothing to"
            " merge."
        ),
        "nothing_to_adopt": "You have made no edits to the task's work, in `worksworn try` or on its branch.",
        "edits_conflict": (
            "Your edits conflict with the task's newer work, or a merge or rebase of them is unfinished. "
            "Resolve that with the git command in the message, then adopt them."
        ),
        "stale_adoption": "The task's work or your try checkout changed while your edits were read. Adopt them again.",
        "try_unsupported": "The host's own `Repositories` adapter has no try checkouts. Check out the task's branch.",
        "no_target_branch": (
            "The branch to merge into does not exist, or the task did not start from a local branch. "
            "Create the branch, or name one with `--into`."
        ),
        "no_git": "The task runs without git, so it has no diff. Look at the files in its workspace.",
        "never_rejected": (
            "There is no diff since the last rejection, because the task has never been rejected. "
            "Ask for the whole diff."
        ),
        "never_updated": (
            "There is no diff since the last update, because the task has not been updated in this round. "
            "Ask for the whole diff."
        ),
        "commits_gone": (
            "The task is archived, and `git gc` has deleted its own commits. If it has landed, ask for the whole diff, "
            "which then shows what landed."
        ),
        "invalid_paths": (
            "Too many paths were given for a diff, or nothing changed at them. "
            "Give paths from the list of changed files."
        ),
        "artifact_not_found": (
            "No evidence declares this path, or no copy of the file was saved. "
            "Use a path from the evidence's artifacts."
        ),
        "artifact_binary": "The artifact is not text, so it has no preview. Open the file with another program.",
    },
    "Repositories and git": {
        "repo_unknown": (
            "The path given for a repository does not exist or is not a folder. Name a folder in the repository."
        ),
        "not_a_git_repo": "The folder is not in a git checkout. Name one that is, or create the task with `--no-git`.",
        "no_commit": "The repository has no commit yet. Make a first commit.",
        "no_identity": (
            "Git does not know who you are, so it cannot commit. Set `user.name` and `user.email` with `git config`."
        ),
        "repo_not_registered": (
            "An agent asked for a repository outside its working directory. "
            "Add the folder to `allowed_roots` to allow that."
        ),
        "repo_unreachable": (
            "The repository was moved or deleted, or this machine has no clone of it. "
            "Run `worksworn edit TASK --repo NEW-FOLDER`, or fix its path under `clones`."
        ),
        "invalid_base_ref": (
            "The base, or the head of `prove`, does not name a commit, or a partial clone cannot fetch its files. "
            "Give a branch, a tag or a commit id."
        ),
        "invalid_branch": (
            "Git cannot use this branch name: it is malformed, clashes with another ref, or is an alias. "
            "Choose another name."
        ),
        "git_missing": "The `git` program is not on `PATH`. Install git 2.38 or later.",
        "scan_failed": "The scanner for credentials cannot be loaded, failed on a file, or took too long.",
        "git_too_old": "The installed git cannot merge without a checkout. Install git 2.38 or later.",
        "git_operation_failed": (
            "A git command failed, timed out or printed too much. "
            "The message has git's own explanation: fix that cause and try again."
        ),
    },
    "Code hosts": {
        "no_remote": (
            "The repository has no such git remote, or has several and none is the default. "
            "Name one that `git remote` lists, or add one."
        ),
        "unknown_host": (
            "The remote or the address is not that of a repository on github.com or on a host under `[forges]`. "
            "If the host is a GitHub Enterprise or a Gitea, add the entry that the message gives."
        ),
        "push_refused": (
            "The code host declined the push, as for a protected branch or a secret, or the remote pushes elsewhere. "
            "Fix the cause in the message, and run `worksworn pr open TASK` again."
        ),
        "branch_diverged": (
            "The branch on the code host has commits that the work lacks, and worksworn never forces a push. "
            "Run `worksworn pr address TASK` to take them in."
        ),
        "token_missing": (
            "There is no token for the code host. "
            "Set the variable that the message names, or for GitHub run `gh auth login`."
        ),
        "token_refused": (
            "The token is wrong, has expired, or lacks a scope or an access right. "
            "Replace it with one that has what the message names."
        ),
        "not_on_host": (
            "The code host has no such repository, issue or pull request, or hides it from your token. "
            "Check the name and your access."
        ),
        "rate_limited": ("The code host takes no more requests for now. Try again at the time that the message gives."),
        "host_unreachable": (
            "The code host did not answer in time, or no connection or no secure connection could be made. "
            "Check your network, proxy and certificates, and try again."
        ),
        "host_failed": (
            "The code host answered with an error, or with something that is not its API. "
            "Fix the cause in the message, or try again later."
        ),
        "invalid_issue": (
            "What was given is not the address or the number of an issue, or it names a pull request. "
            "Give an issue's address, `OWNER/NAME#12` or `12`."
        ),
    },
    "Pull requests": {
        "no_pull_request": "The task has no pull request yet. Approve it, and run `worksworn pr open TASK`.",
        "unpushed_base": (
            "The task was built on commits that the host's branch lacks, so its pull request would publish them too. "
            "Push them first, or add `--allow-unpushed`."
        ),
        "update_needed": (
            "The host has merged an earlier part of the work, or its parent, and would not merge the rest as approved. "
            "Run `git pull` and `worksworn update TASK`, and approve the result."
        ),
        "secret_in_push": (
            "The push would publish what looks like a credential, or could not be scanned in full. Add `--squash` if "
            "it is only in the history, remove it if it is in the files, or give a reason with `--allow-secrets`."
        ),
        "pull_request_ended": (
            "The pull request was closed, lost its branch, or was merged without the task's latest work. "
            "Reopen it on the host, or run `worksworn pr open TASK --new`."
        ),
        "pull_request_differs": (
            "The task's pull request is already open, with another repository, fork or base. "
            "Change its base on the host, or close it and open a new one."
        ),
        "nothing_to_address": (
            "The pull request has no failed CI, new commit, or new comment from someone with write access. "
            "`--from LOGIN` takes another person's comments."
        ),
        "comment_not_found": (
            "The pull request has no such comment, or it has been edited or resolved since. "
            "Read the comments again with `worksworn show TASK`."
        ),
        "target_not_pulled": (
            "The task's work has, or conflicts with, commits of the code host's branch that your own branch lacks. "
            "Run `git pull` first."
        ),
        "parent_not_pulled": (
            "The parent's pull request was merged, and your branch has commits of its own but not that merge. "
            "Run `git pull` first."
        ),
    },
    "Worktrees": {
        "invalid_task_slug": (
            "The worktree's name is empty, or its name, note, origin or correlation id is too long. "
            "Fix what the message names."
        ),
        "invalid_name": (
            "The name of a checkout contains characters that a folder of worksworn's cannot have. "
            "Use letters, digits, `-` and `_`."
        ),
        "branch_exists": "Another worktree of this repository already has this name. Choose another name.",
        "max_worktrees_reached": (
            "The repository already has `max_worktrees` worktrees. "
            "Remove one with `worksworn worktree cleanup ID`, or raise the limit."
        ),
        "worktree_creation_failed": (
            "The worktree could not be created or set up. Fix the cause in the message, and create it again."
        ),
        "invalid_worktree_state": (
            "The worktree cannot be merged by hand, because it is gone or belongs to the engine. "
            "Create another, or leave it to its task."
        ),
        "worktree_vanished": (
            "The worktree's folder, `.git` file or branch is gone. "
            "Run `worksworn worktree cleanup ID` to save what is left."
        ),
        "wrong_branch": (
            "The worktree was switched to a branch that lacks commits of its own branch. Switch back, then merge."
        ),
        "dirty_not_collected": (
            "The worktree has uncommitted changes, and `auto_collect` is false. Commit them, then merge."
        ),
        "active_job_exists": (
            "The worktree already has a merge job for another commit or branch. "
            "Wait for that job, or cancel or abandon it."
        ),
        "cleanup_protected": (
            "The worktree is in use, or has work that its target branch lacks. "
            "Merge the work, or pass both `--force` and `--acknowledge` to save it under a rescue ref."
        ),
        "cleanup_failed": (
            "The worktree could not be removed, and was left unchanged. "
            "Fix the cause in the message, and clean it up again."
        ),
    },
    "Merge jobs": {
        "invalid_job_state": (
            "The merge job is not in a state that allows the command. Check its state with `worksworn queue list`."
        ),
        "checks_failed": (
            "The merged files failed a check, so the branch did not move. "
            "Fix the work and merge it again (for a task's landing, run `worksworn update TASK`), "
            "or retry with `--override-checks REASON`."
        ),
        "target_failing": (
            "The branch that an update was to bring in fails the task's checks by itself. "
            "Commit a fix there, and run `worksworn update TASK` again."
        ),
        "conflict": (
            "A task's approved commit conflicts with the branch that it should land on. "
            "Run `worksworn update TASK`, which merges that branch and has the conflict repaired."
        ),
        "base_rewritten": (
            "The work was built on a commit that the branch has dropped, and cannot be merged without that commit. "
            "For a task, run `worksworn update TASK`; for a worktree, rebase as the message says."
        ),
        "carry_unsupported": (
            "A plain merge would bring along more than the work's own change, and the `Integrator` adapter lacks "
            "the `Landings` methods. Apply the change with the command in the message."
        ),
        "message_refused": (
            "A commit-msg or prepare-commit-msg hook refused the landing's message. Land the task with `-m MESSAGE`."
        ),
        "hook_failed": (
            "A hook for the landing's message could not do its job. Fix the cause, or land with `--override-checks`."
        ),
        "hook_refused": "A commit hook refused an agent's work. The message has the hook's output.",
        "squash_unsupported": (
            "The `Integrator` adapter lacks the `Landings` methods, which a squash needs. Land the task as a merge."
        ),
        "unresolved_conflict": (
            "A merge still has unmerged paths or conflict markers, or was aborted. "
            "Finish the merge in the worktree that the message names, then try again."
        ),
        "repair_failed": (
            "A repair session did not resolve the conflict. "
            "When no repair attempts are left, resolve it yourself and run `worksworn queue resolve JOB`."
        ),
        "branch_moved": (
            "The target branch moved while a resolved conflict was being merged. "
            "Run `worksworn queue resolve JOB` again."
        ),
        "branch_rewound": (
            "Someone moved a task's integration branch back past work that was already merged. "
            "Restore it with the git command in the message, then retry."
        ),
        "checkout_clash": (
            "The target branch is checked out and cannot be fast-forwarded, because uncommitted changes, a rebase or a "
            "bisection are in the way. Clear that, then retry the job."
        ),
        "merge_failed": (
            "The merge failed for an unexpected reason, or was interrupted too many times in a row. "
            "Fix the cause in the message, then retry the job."
        ),
    },
    "Setup, checks and the sandbox": {
        "setup_failed": (
            "A step of the setup in `worksworn.toml` failed or was stopped: filling submodules, copying a file or "
            "running a command. Fix what the message shows, then retry."
        ),
        "no_free_ports": "Every range of ports is assigned to a checkout. Clean up some worktrees.",
        "process_survived": (
            "A process that a setup command or a check started could not be ended. End it yourself, then retry."
        ),
        "sandbox_unavailable": (
            '`sandbox` is `"required"`, but bubblewrap is missing or cannot start. '
            "`worksworn doctor` shows the cause and the fix."
        ),
        "invalid_shell": "The gate does not know this shell. Use `bash` or `pwsh`.",
    },
    "Agents and providers": {
        "agent_unavailable": (
            "No agent is chosen, or the agent is unknown or cannot start. "
            "Run `worksworn doctor`, then fix the agent's configuration or choose another with `--agent NAME`."
        ),
        "agent_crashed": (
            "The `Agents` adapter raised an unexpected exception or returned an invalid result. "
            "Fix the adapter, then retry the task."
        ),
        "login_required": (
            "The agent's provider did not accept its login. Log in with the agent program, then retry the task."
        ),
        "no_credit": (
            "The account has no credit or quota left with the agent's provider. "
            "Add credit or choose another agent, then retry the task."
        ),
        "unknown_model": (
            "The agent or its provider does not offer this model. "
            "Choose another with `worksworn edit TASK --model NAME`, then retry."
        ),
        "tools_unreachable": (
            "The agent never fetched the session's tools, so it cannot report its work. "
            "Let it use the MCP server `worksworn` in its own settings, or choose another agent."
        ),
        "repository_settings": (
            "The agent program would load repository settings that you have not confirmed, and no sandbox hides them. "
            "Confirm the settings, turn the sandbox on, or choose another agent."
        ),
        "approval_settled": (
            "The permission request has already been answered or has expired. "
            "If it expired, retry the task to be asked again."
        ),
    },
    "Claiming work": {
        "not_due": "The work item is no longer due. Look for due work again.",
        "already_claimed": "Another runner or host holds the work item. Take other work.",
        "backing_off": (
            "The work item failed recently, and is waiting for its next attempt. "
            "Try again after the time in the message."
        ),
        "no_slot": "All `max_sessions` session slots are in use. Wait for a session to end, or raise the limit.",
        "review_limit": (
            "`max_waiting_reviews` tasks are in review or on their way there, so no new task starts. "
            "Approve or cancel one, or raise the limit."
        ),
        "task_cap": "The task already has as many sessions as it may have at one time. Wait for one to end.",
        "usage_limit": (
            "The agent is waiting for its provider's usage limit or outage to end. "
            "Wait, or move the task to another agent."
        ),
        "worktree_busy": "Another work item is using the same worktree. Try again when that one has ended.",
        "stale_attempt": (
            "The attempt was cancelled, has ended or was taken over, so its report is not accepted. Stop working on it."
        ),
        "invalid_usage": (
            "The reported usage has a number that cannot be counted, such as a negative one. Report valid numbers."
        ),
    },
    "Session tools": {
        "unknown_tool": "The session or conversation has no such tool. Use one of the tools that the message lists.",
        "too_large": "The tool call is over the size limit. Send less.",
        "tool_failed": (
            "A tool raised an unexpected exception, which is a bug in worksworn or in an adapter. "
            "Report it with the message."
        ),
        "invalid_evidence": (
            "The evidence is incomplete or not valid, for example because an acceptance item has no verdict. "
            "Fix each problem that the message lists, and submit it again."
        ),
        "invalid_artifact": (
            "A declared artifact is missing, too large, or outside the session's folder. "
            "Fix or leave out that path, and submit the evidence again."
        ),
        "invalid_triage": (
            "The triage names an unknown subtask, or is otherwise not valid. "
            "Fix each problem that the message lists, and submit it again."
        ),
        "session_closed": "The session has already submitted its result. End the turn.",
        "unread_message": (
            "The user or the coordinator sent a message that the worker has not seen. "
            "Take the message into account, then call the tool again."
        ),
        "unknown_skill": "The session has no skill with this name. Use one of the names in the message.",
        "denied": "A command or a file write in a `run_code` program was denied. Do not try it again in another form.",
        "program_stopped": (
            "A `run_code` program was stopped, because a newer one replaced it. Use the newer program's result."
        ),
        "write_failed": (
            "A file could not be written, by a `run_code` program or by `worksworn init`. "
            "Fix the cause in the message, and try again."
        ),
        "not_found": "The session's tool server has no such address. Post to `/tools/NAME`, or use MCP at `/mcp`.",
        "not_in_session": (
            "`worksworn tool` was run outside a session. It works only in an agent program that worksworn started."
        ),
        "session_over": (
            "The session's tool server does not answer, most likely because the session has ended. Stop working on it."
        ),
    },
    "Coordinator mode": {
        "invalid_delegation": (
            "The delegation lacks a required part, or one of its texts is too long. "
            "Fix each problem that the message lists."
        ),
        "worker_not_found": "The conversation has no worker with this id or name. Use one from `list_agents`.",
        "worker_finished": (
            "The worker has finished, so it cannot be messaged or interrupted. "
            "Read its result, then reject it or delegate again if more is needed."
        ),
        "needs_person": (
            "The worker is blocked on something that only the user can answer. "
            "Ask the user to look at `worksworn inbox`."
        ),
        "conversation_full": (
            "The conversation's task has as many subtasks as it may have. "
            "Run `worksworn edit TASK --close-plan`, and the next delegation starts a new task."
        ),
        "conversation_closed": (
            "The conversation is over, so its coordinator can no longer delegate or steer. Start another conversation."
        ),
        "coordinator_ended": (
            "The coordinator's session ended before you left the chat. "
            "Fix the cause in the message, and start the chat again."
        ),
    },
    "Configuration and installation": {
        "invalid_config": (
            "`config.toml`, `worksworn.toml` or a `Config` cannot be read, or has an unknown key or an invalid value. "
            "Fix what the message names."
        ),
        "invalid_settings": "The settings to store are not valid. Fix each problem that the message lists.",
        "invalid_templates": "The task templates to store are not valid. Fix each problem that the message lists.",
        "extra_missing": (
            "`temporal_address` is set, but the Temporal client is not installed. Install `worksworn[temporal]`."
        ),
        "postgres_unavailable": "`database_url` is set, but psycopg is not installed. Install `worksworn[postgres]`.",
        "notify_unavailable": (
            "`notify` is set, but Apprise is not installed or does not know one of the URLs. "
            "Install `worksworn[notify]`, or fix the URL."
        ),
        "notify_failed": "A notification was not delivered, and the runner will try again. Check the URLs in `notify`.",
        "unsupported_system": "worksworn cannot run on Windows itself. Install it inside WSL.",
    },
    "Storage": {
        "storage_busy": (
            "Another process kept the store locked for too long. "
            "Try again, and resume or end that process if it is stuck."
        ),
        "storage_unreachable": (
            "The PostgreSQL server cannot be reached. Check the server and `database_url`, and try again."
        ),
        "storage_failed": (
            "A file or the database could not be read or written. "
            "Check the free space and the permissions, and try again."
        ),
        "storage_closed": "The engine or one of its stores was used after it was closed. Open it again.",
        "log_damaged": (
            "The log is corrupt, and was left unchanged. "
            "Restore it from a backup, or move it away to start with no history."
        ),
        "log_missing": (
            "The log that this home was using has been moved, replaced or deleted. Put it back, or fix `database_url`."
        ),
        "log_foreign": (
            "The file or database holds something that is not a worksworn log. Choose another home or database."
        ),
        "log_too_new": "A later release of worksworn wrote the log. Upgrade worksworn.",
        "log_elsewhere": (
            "The home's events are in SQLite while `database_url` is set, or in PostgreSQL while it is not. "
            "Restore the setting, or move the log with `worksworn export` and `worksworn import`."
        ),
        "unstorable_event": (
            "An event holds a value of the wrong type, so nothing was stored. "
            "Check the types in the command, and in what your adapters return."
        ),
    },
    "Export and import": {
        "invalid_export": "The input is not a complete, valid export, and nothing was imported. Export the log again.",
        "export_too_new": "A later release of worksworn wrote the export. Upgrade worksworn.",
        "log_not_empty": "The log already has events, and was left unchanged. Import into an empty log.",
        "log_not_movable": (
            "The `EventLog` adapter does not support export and import. Give it the methods of `MovableLog`."
        ),
    },
    "Several machines": {
        "not_home": (
            "The command needs the repository's branches, which another machine owns. "
            "Run it on the repository's primary machine."
        ),
        "for_another_worker": (
            "The work item must run on another machine, such as the one that has its worktree. "
            "Keep a runner alive on that machine."
        ),
        "exchange_failed": (
            "Pushing to or fetching from the exchange repository failed. "
            "Check that it is reachable and that the clone is not shallow, then retry."
        ),
        "executor_unreachable": (
            "The Temporal server cannot be reached, so no new session starts. Check the server and `temporal_address`."
        ),
    },
    "The command line": {
        "usage": "The command, an argument or an option is missing or wrong. Add `--help` to see the usage.",
        "interrupted": (
            "The command was stopped by a signal, and nothing was lost. "
            "Run `worksworn work` to continue any work that is due."
        ),
        "os_error": (
            "An operating system call failed, for example because the current folder was deleted. "
            "Fix the cause in the message."
        ),
        "editor_failed": (
            "The editor that `--edit` opened could not start or exited with an error, so nothing was changed. "
            "Set `core.editor` in git, or use `-m`."
        ),
        "invalid_file": (
            "The file given with `--file` cannot be read, is empty or is not UTF-8 text. "
            "Fix the file, or use `--description`."
        ),
        "already_exists": (
            "`worksworn init` found an existing `worksworn.toml`, and left it unchanged. Edit that file instead."
        ),
        "demo_failed": "The demo's task did not finish or land. Run `worksworn doctor` to see what this machine lacks.",
    },
    "The server and the HTTP API": {
        "address_unavailable": (
            "The server cannot listen on this host and port. Choose another `--port`, or 0 for any free one."
        ),
        "invalid_token": (
            "The server cannot start, because a token is not printable ASCII without spaces, or the webhook's token is "
            "the same as the board's. Choose another token."
        ),
        "unauthorized": (
            "The request's token is missing or wrong. "
            "Send the token of the board, the webhook or the session, whichever you are calling, as a bearer token."
        ),
        "foreign_host": "The `Host` header does not name this server. Use the link that `worksworn serve` printed.",
        "foreign_origin": (
            "The request came from another site's page, or is a write with the cookie and no `Origin` header. "
            "From a script, send a bearer token."
        ),
        "outside_roots": "The folder is outside the server's workspace. Add it to `allowed_roots` to allow it.",
        "webhook_off": (
            "The webhook is not enabled. Set `WORKSWORN_WEBHOOK_TOKEN` or `webhook_token`, and restart the server."
        ),
        "route_not_found": "The server has no such address. Its OpenAPI document lists the API's routes.",
        "method_not_allowed": "The route does not accept this HTTP method. Use one from the `Allow` header.",
        "body_too_large": "The request's body is over the size limit. Send less.",
        "invalid_json": (
            "The body of a request or a tool call is not valid JSON, or holds a value that cannot be used. "
            "Fix what the message names."
        ),
        "invalid_body": (
            "The request's body has a missing or unknown field, or a value of the wrong type. "
            "Fix each problem that the message lists."
        ),
        "invalid_action": (
            "The action has an unknown `type`, or its fields do not fit that type. "
            "Fix each problem that the message lists."
        ),
        "invalid_delivery": (
            "The webhook's body has a missing or unknown field, or a value of the wrong type. "
            "Fix each problem that the message lists."
        ),
        "invalid_query": "A query parameter is missing, unknown or not valid. Fix each problem that the message lists.",
        "invalid_request": (
            "The request is malformed, or a parameter of a board page is not valid. Fix what the message names."
        ),
        "invalid_event_id": (
            "The `Last-Event-ID` header is not an id that the event stream sent. "
            "Send the last id that you received, or leave the header out."
        ),
        "invalid_path": "The path cannot be resolved to a folder. Give a valid path.",
        "folder_not_found": "The folder does not exist or cannot be listed. Choose another.",
        "file_not_found": (
            "The diff or the skill has no file at this path, or the file cannot be read. Use a path that it contains."
        ),
        "column_not_found": "The board has no such column. Open the board and follow its links.",
        "log_not_found": "The task or job has no such log, or its file was deleted or is on another machine.",
        "page_not_found": "A task has no page with this name. Use one of the names in the message.",
        "diff_moved": "The task's branch moved while its diff was being read. Load the page again.",
        "internal_error": (
            "The server raised an unexpected exception, which is a bug. "
            "Report it with the traceback from the server's standard error."
        ),
    },
    "The test kit": {
        "git_failed": (
            "`FakeGit` was asked for a commit that does not exist, or for a branch that is checked out elsewhere. "
            "Fix the test's setup."
        ),
        "unknown_agent": (
            "`ScriptedAgents` was asked for an agent that it does not know. Use one of the names in the message."
        ),
        "simulated": "The simulator made a port fail on purpose, to test recovery. Nothing needs fixing.",
    },
}
"""The error codes, grouped by subject."""

TASK_BLOCKS: dict[str, str] = {
    "planning_failed": (
        "Two planner sessions ended without a plan. "
        "Read their transcripts, fix the cause or the description, and run `worksworn retry TASK`."
    ),
    "subtask_blocked": "One of the task's subtasks is blocked. See that subtask's own code.",
    "budget_spent": "One of the task's budgets is used up. Raise it with `worksworn retry TASK --budget KEY=N`.",
    "round_limit": (
        "The task was rejected in its last allowed round. "
        "Let the rejection take effect with `worksworn retry TASK --max-rounds N`, or approve the task."
    ),
    "start_failed": (
        "The agent of a planner, final-check or triage session could not start or cannot work, for example because it "
        "is not logged in. Fix the cause, and run `worksworn retry TASK`."
    ),
    "base_failing": (
        "The base commit does not pass the checks. "
        "Commit a fix and retry, or make a check the task's goal with `worksworn retry TASK --goal CHECK`."
    ),
    "approval_expired": "Nobody answered a permission request in time. Run `worksworn retry TASK` to be asked again.",
    "work_failed": (
        "The task's checks could not be run, or the model refused the triage. "
        "Fix the cause, and run `worksworn retry TASK`."
    ),
    "usage_limit": (
        "The agent is at a usage limit for more than 6 hours. "
        "Wait, retry, or choose another agent with `worksworn edit TASK --agent NAME`."
    ),
}
"""Why a task is blocked."""

SUBTASK_BLOCKS: dict[str, str] = {
    "no_attempts_left": (
        "Every attempt of this round failed. Give advice with `worksworn retry TASK -m NOTE`, or leave the subtask out "
        "with `worksworn waive SUBTASK -m REASON`."
    ),
    "blocker": (
        "The agent reported something that stops it. "
        "Remove the obstacle or answer it with `worksworn retry TASK -m ANSWER`, or waive the subtask."
    ),
    "question": "The agent asked you a question. Answer it with `worksworn retry TASK -m ANSWER`.",
    "start_failed": (
        "The subtask's session could not start, or its agent cannot work. "
        "Fix the cause, and run `worksworn retry TASK`."
    ),
    "approval_expired": "Nobody answered a permission request in time. Run `worksworn retry TASK` to be asked again.",
    "conflict": (
        "The subtask's work has a merge conflict that no repair session resolved. "
        "Resolve it and run `worksworn queue resolve JOB`, or retry or waive the subtask."
    ),
    "job_ended": (
        "The subtask's merge job failed, or was cancelled or abandoned. Fix the cause, and retry or waive the subtask."
    ),
    "target_failing": (
        "The branch that an update was to bring in fails the task's checks by itself. Commit a fix there and run "
        "`worksworn update TASK`, or have an agent fix it with `worksworn retry TASK`."
    ),
    "work_failed": "The subtask's work could not be committed. Fix the cause, and run `worksworn retry TASK`.",
    "interrupted": (
        "The coordinator interrupted the worker, and its work is kept. "
        "A message from the coordinator resumes it, and so does `worksworn retry TASK`."
    ),
}
"""Why a subtask is blocked."""

REVIEW_FLAGS: dict[str, str] = {
    "checks_failing": "Some checks do not pass on the commit under review.",
    "checks_overridden": "A user merged a subtask, or landed the task, with `--override-checks`.",
    "landing_undone": (
        "The branch that the task had landed on has lost that commit and all of its change or, when the task was "
        "archived, some of it. Its integration branch is kept."
    ),
    "merged_without": "The task's pull request was merged before it had the task's latest work, which has not landed.",
    "flaky": "A check failed once and then passed on the same files.",
    "expectations_changed": (
        "Tests fail on the new code when they are run as the base had them. That may be intended: the review shows "
        "the worker's reason, if it gave one."
    ),
    "tests_missing": "Fewer tests pass than on the base, or one that passed is now skipped.",
    "unproven": "The code changed, and no added or changed test fails without that change.",
    "suspicious_test": (
        "A new test asserts nothing, new code detects that it is being tested or tampers with the test runner, or a "
        "check passes although tests in its report fail."
    ),
    "protected_path": "A CI workflow changed, or a file that `protected` in `worksworn.toml` names.",
    "tests_deleted": "Test files were deleted, or renamed to paths that do not look like tests.",
    "config_edited": "`worksworn.toml` was edited. The checks that ran are those of the base commit.",
    "secret_added": "What looks like a credential was added: to a file, or to a commit that landing would bring along.",
    "secrets_not_scanned": "Part of the work was not scanned for credentials. The flag says which part, and why.",
    "verification_failed": (
        "The final check reports that one of its verifications failed. The flag has its explanation."
    ),
    "no_evidence": "The final check submitted no evidence, so no agent has judged the work as a whole.",
    "model_refused": "A model refused the job in one of the task's sessions.",
    "reworded": (
        "The verdicts are on the planner's wording of your acceptance items. "
        "`worksworn recheck TASK` judges your own wording."
    ),
    "waived": "A subtask was waived. Anything that it merged in an earlier round is still in the work.",
    "left_out": "Something that a worker made is not in the commit under review. The flag says where it is saved.",
    "commit_message": "Only in a pull request's body: a pushed commit's message may close another issue, or skip CI.",
    "hooks_not_run": "Your pre-commit hook did not judge some of the work. The flag says why.",
    "second_look": "A subtask was approved before a subtask that it depends on was redone.",
    "repository_changed": (
        "An unconfined session, setup or check changed your git configuration, hooks or refs. Nothing was undone."
    ),
    "read_only_wrote": "A read-only session changed files. The changes were discarded.",
    "uncommitted_left_out": (
        "Your checkout had uncommitted changes when the task was created, and the task does not see them."
    ),
    "checks_at_top": (
        "The task was created in a subfolder, but its own checks run at the top of the repository. "
        "`--folder` runs them in the subfolder."
    ),
    "config_not_used": (
        "Your checkout had a `worksworn.toml` that the task does not use: an uncommitted one, or one in a subfolder."
    ),
    "folder_missing": "The folder of the task or of a check is not in the base commit. It is shown until review.",
    "not_copied": "An entry of `copy` in `worksworn.toml` misses files, or matches none. It is shown until review.",
    "issue_closed": "The issue that the task was made from was closed. It is shown until review.",
    "issue_elsewhere": "The task's issue belongs to another repository than the task's. It is shown until review.",
    "issue_hidden_text": "Text that the issue's page does not show was left out of the task. It is shown until review.",
    "issue_cut": "The task lacks a part of its issue, which was too long or had unclosed HTML. The flag says which.",
    "untrusted_unconfined": "A stranger's text has reached a task that has no sandbox. It is shown until review.",
    "landing_failed": "The approved commit did not land on its target branch. The flag has the cause.",
}
"""What a reviewer should look at before approving a task."""
