"""A study, in the steps that its flow runs. Finished jobs are kept, so that it can resume."""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from stopewatch.actions.monitor.alarms import training_set
from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train import study_workers
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.modelling.archive import pack
from stopewatch.modelling.learners.extras import require_extra
from stopewatch.modelling.study import comparison, scores
from stopewatch.modelling.study.comparison import Comparison, Selections
from stopewatch.modelling.study.insight import Insight, look_inside
from stopewatch.modelling.study.jobs import Job, Tuning, read_result
from stopewatch.modelling.study.plan import Request, StudyPlan, make_plan
from stopewatch.modelling.study.splits import Data, Split, everything, make_splits
from stopewatch.modelling.tuning.tuner import Failed
from stopewatch.modelling.versions import library_versions
from stopewatch.system.files import write_whole
from stopewatch.system.locks import locked

# Takes a line for the user and the share of the step that is done.
OnProgress = Callable[[str, float], None]


@dataclass(frozen=True)
class Studied:
    rows: list[dict[str, Any]]
    findings: list[dict[str, Any]]
    failed: list[Failed]
    favourite: str
    jobs_run: int
    jobs_reused: int
    report: Path
    exports: Path


class StudyRun:
    """A study's data and plan, and the means to run its jobs once each."""

    def __init__(self, site: Site, request: Request) -> None:
        """Refuse a study that cannot run, before any work is done."""
        self.plan: StudyPlan = make_plan(request)
        tests = training_set(site).tests
        if tests.empty:
            raise StopewatchError("There are no results to study. Take some in with `ingest`.")
        self.data = Data.of(tests, site.settings.inputs)
        self.splits: list[Split] = make_splits(self.data, self.plan)
        self.versions = library_versions()
        self.data_hash = hashlib.sha256(pack(self.data)).hexdigest()
        basis = hashlib.sha256(pack([self.data_hash, self.versions])).hexdigest()[:16]
        self.folder = site.state / "study" / basis
        self.ran: set[str] = set()
        self.reused: set[str] = set()
        self.workers: study_workers.Workers
        self.on_progress: OnProgress

    def run_jobs(self, purpose: str, jobs: Sequence[Job]) -> list[Any]:
        keys = [job.key for job in jobs]
        waiting, results = dict(zip(keys, jobs, strict=True)), {}
        for key in list(waiting):
            # A file that is missing or damaged is made again.
            with suppress(FileNotFoundError, BadZipFile):
                results[key] = read_result((self.folder / key).read_bytes())
                del waiting[key]
        self.reused |= results.keys() - self.ran
        if waiting:
            count, began = len(results) + len(waiting), time.monotonic()
            done, total = 0, sum(job.size for job in waiting.values())
            self.on_progress(f"{purpose}: {len(results):,} of {count:,}", len(results) / count)
            for key, result in self.workers(list(waiting.values())):
                if isinstance(result, bytes):
                    write_whole(self.folder / key, result)
                results[key] = read_result(result) if isinstance(result, bytes) else result
                self.ran.add(key)
                done += waiting[key].size
                left = _duration((time.monotonic() - began) * (total - done) / done)
                line = f"{purpose}: {len(results):,} of {count:,}, about {left} left"
                self.on_progress(line, len(results) / count)
        return [results[key] for key in keys]


def check(site: Site, request: Request, scheduler: str | None) -> StudyRun:
    if scheduler:
        require_extra("dask")
    return StudyRun(site, request)


@contextmanager
def opened(
    site: Site, request: Request, scheduler: str | None, on_progress: OnProgress
) -> Iterator[StudyRun]:
    study_run = check(site, request, scheduler)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(site.state / "study.lock", wait=False))
        except BlockingIOError:
            raise StopewatchError("Another study is running on this site. Wait for it.") from None
        # Work on other data, or by other library versions, can never be used again.
        for stale in set(study_run.folder.parent.glob("*")) - {study_run.folder}:
            shutil.rmtree(stale)
        study_run.on_progress = on_progress
        study_run.workers = stack.enter_context(
            study_workers.on_cluster(study_run.data, scheduler)
            if scheduler
            else study_workers.on_this_machine(study_run.data)
        )
        yield study_run


def select_inputs(study_run: StudyRun) -> Selections:
    return comparison.select_inputs(study_run.plan.arms, study_run.splits, study_run.run_jobs)


def compare(study_run: StudyRun, selections: Selections) -> Comparison:
    compared = comparison.compare(study_run.plan, study_run.splits, selections, study_run.run_jobs)
    if not any(entry.arm for entry in compared.entries):
        first = compared.failed[0]
        raise StopewatchError(f"No recipe could be fitted. {first.recipe}: {first.reason}")
    return compared


def explain_favourite(study_run: StudyRun, compared: Comparison) -> Insight:
    by_split = scores.by_split(compared.entries, study_run.data.ucs_mpa)
    # If the wanted recipe failed, the report says so and explains the best of the others.
    label = scores.favourite(by_split, study_run.plan.to_explain) or scores.favourite(
        by_split, [entry.label for entry in compared.entries if entry.arm]
    )
    assert label is not None
    arm = next(arm for arm in study_run.plan.arms if study_run.plan.label(arm) == label)
    split = everything(study_run.data, study_run.plan)
    selected = comparison.select_inputs([arm], [split], study_run.run_jobs)
    result = selected.get((split, arm.recipe.model), [])
    if not isinstance(result, Failed):
        [result] = study_run.run_jobs(
            f"Fitting {label} to all rows", [Tuning.of(split, arm, result)]
        )
    if isinstance(result, Failed):
        raise StopewatchError(f"{label} could not be fitted to all the rows. {result.reason}")
    study_run.on_progress("Explaining with SHAP", 1.0)
    return look_inside(label, result, study_run.data.x)


def publish(
    run: Run, study_run: StudyRun, selections: Selections, compared: Comparison, insight: Insight
) -> Studied:
    from stopewatch.reports.study.page import EXPORTS, StudyReport

    study_run.on_progress("Writing the report", 1.0)
    report = StudyReport(run.site, study_run.plan, study_run.data, selections, compared, insight)
    html, exports = report.render(data_hash=study_run.data_hash, versions=study_run.versions)
    for name, content in exports.items():
        write_whole(run.folder / EXPORTS / name, content)
    run.note(f"Compared {report.summary['recipe'].nunique()} recipes.")
    return Studied(
        report.summary.to_dict("records"),
        [finding.record for finding in report.findings],
        compared.failed,
        report.favourite,
        len(study_run.ran),
        len(study_run.reused),
        run.publish("study", html),
        run.folder / EXPORTS,
    )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
