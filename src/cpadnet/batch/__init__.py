"""Many photos at once: find them, plan their outputs, then run the plan."""

from cpadnet.batch.finding import Found, find_photos
from cpadnet.batch.jobs import Job, Outcome, Step, Treatment
from cpadnet.batch.planning import plan, plan_one
from cpadnet.batch.running import local_workers, run

__all__ = [
    "Found",
    "Job",
    "Outcome",
    "Step",
    "Treatment",
    "find_photos",
    "local_workers",
    "plan",
    "plan_one",
    "run",
]
