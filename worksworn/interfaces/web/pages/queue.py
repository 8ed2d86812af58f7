"""The page of the merge queue."""

from collections import defaultdict

from starlette.requests import Request
from starlette.responses import Response

from worksworn.interfaces.web.pages.paging import Page
from worksworn.interfaces.web.pages.renderer import PageContext

JOBS = 30


def queue(context: PageContext, request: Request) -> Response:
    page = Page.from_request(request, JOBS).with_total(context.engine.queue.page(limit=0).total)
    found = context.engine.queue.page(limit=page.size, offset=page.offset)
    waiting = max(found.waiting - page.offset, 0)
    lanes = defaultdict(list)
    for job in found.jobs[:waiting]:
        lanes[job.repo, job.integration_branch].append(job)
    holders = {holder.job_id for holder in found.holders}
    replacements = {job.replaced_by: context.engine.queue.job(job.replaced_by) for job in found.jobs if job.replaced_by}
    return context.page(
        request,
        "queue",
        page=page,
        lanes=lanes,
        holders=holders,
        listed={job.job_id for job in found.jobs},
        ended=found.jobs[waiting:],
        ended_at=found.ended_at,
        replacements=replacements,
    )
