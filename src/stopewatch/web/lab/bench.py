"""The lab's forms: registering a sample, and entering its breaks."""

import secrets

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.ingest import entry
from stopewatch.actions.views import lab
from stopewatch.domain.bench import questions
from stopewatch.domain.bench import samples as bench
from stopewatch.domain.bench.questions import BenchQuestion
from stopewatch.domain.record.states import State
from stopewatch.domain.row import Row
from stopewatch.web.forms import Form
from stopewatch.web.lab import specimens
from stopewatch.web.lab.specimens import Columns
from stopewatch.web.rendering import digest
from stopewatch.web.visit import Lab, Visit, found

router = APIRouter()


@router.api_route("/lab/register", methods=["GET", "POST"])
def register(visit: Lab) -> Response:
    return _new_sample(visit, is_broken=False)


@router.api_route("/lab/breaks/new", methods=["GET", "POST"])
def breaks_of_a_new_sample(visit: Lab) -> Response:
    return _new_sample(visit, is_broken=True)


@router.api_route("/lab/breaks/sample", methods=["GET", "POST"])
def breaks_of_a_sample(visit: Lab, key: str, planned: float | None = None) -> Response:
    """`planned` is the age of the break beside which Enter was pressed."""
    site, form, today = visit.site, visit.form, visit.site.today()
    known = lab.form_context(site, _key(visit), key=key)
    if known.saved_as:
        return _saved_before(visit, known.saved_as)
    sample, question = found(known.sample, "sample"), None
    cells = specimens.naming_cells(site, bench.cells_of(sample))
    columns = Columns.of(site, known=cells, latest=known.latest)
    due_ages = [each.planned_age_days for each in bench.due_breaks(sample)]
    if visit.posted:
        if form.text("scope") == "lost":
            rows = _lost(form, cells, due_ages, form.number("lost_age_days"))
        else:
            rows = specimens.read_breaks(form, columns, cells, site)
            if form.ok and rows[0].get("state") == State.LOST:
                offered = bench.break_offered(sample, planned, rows[0].get("test_date", today))
                rows = _lost(form, cells, due_ages, offered.planned_age_days if offered else None)
            elif form.ok:
                rows, usual = bench.placed(sample, rows), known.usual_ages_days
                question = questions.about_results(sample, rows, cells, usual, planned)
        if saved := _save(visit, rows, question):
            return saved
    return _form_page(
        visit,
        "lab_breaks.html",
        columns,
        question,
        sample=sample,
        offered=bench.break_offered(sample, planned, today),
        due_ages=due_ages,
    )


def _new_sample(visit: Visit, *, is_broken: bool) -> Response:
    """Take a sample with its first results, or else with the ages at which it will be broken."""
    site, form = visit.site, visit.form
    known = lab.form_context(site, _key(visit), sample_id=form.text("sample_id"))
    if known.saved_as:
        return _saved_before(visit, known.saved_as)
    columns, question = Columns.of(site, latest=known.latest), None
    if visit.posted:
        sample = specimens.read_sample(form, columns, site.today())
        if is_broken:
            rows = specimens.read_breaks(form, columns, sample, site)
        else:
            ages = specimens.read_planned_ages(form, site)
            rows = [sample | {"planned_age_days": age} for age in ages]
        if form.ok:
            question = questions.both(
                _question_about_sample(visit, known, sample, rows),
                questions.about_age(rows, known.usual_ages_days) if is_broken else None,
            )
        if saved := _save(visit, rows, question):
            return saved
    template = "lab_breaks.html" if is_broken else "lab_register.html"
    return _form_page(visit, template, columns, question, sample=None, offered=None)


def _lost(form: Form, cells: Row, due_ages: list[float], age_days: float | None) -> list[Row]:
    if age_days not in due_ages:
        form.problem = "No such break is due, so none was marked as lost."
    return [bench.ended(cells, age, State.LOST) for age in due_ages if age == age_days]


def _question_about_sample(
    visit: Visit, known: lab.FormContext, sample: Row, rows: list[Row]
) -> BenchQuestion | None:
    if "sample_id" not in sample:
        earlier = lab.entry_like(visit.site, rows, _key_prefix(visit))
        text = f"This form, or these very figures, had already been saved as entry {earlier}."
        answers = questions.as_further(rows, "These are further specimens, or another sample")
        return BenchQuestion(text, answers, earlier) if earlier else None
    return questions.about_id(sample, rows, known.namesakes.stored, known.namesakes.unchecked)


def _save(visit: Visit, rows: list[Row], question: BenchQuestion | None) -> Response | None:
    who, form = visit.who(), visit.form
    form.text("entry_key", required=True)
    if question:
        # An answer to another question, from before a field was changed, is none to this one.
        answer = form.text("answer") if digest(question.text) in form.ticked("seen") else ""
        if answer not in question.answers:
            return None
        _, rows = question.answers[answer]
    with form.refusals():
        if form.ok:
            receipt = entry.submit(visit.site, rows, key=_key(visit), who=who, channel="form")
            visit.server.wake()
            if receipt.repeated:
                return _saved_before(visit, receipt.file_id)
            return visit.redirect(f"/entries/{receipt.file_id}")
    return None


def _saved_before(visit: Visit, file_id: int) -> Response:
    return visit.redirect(f"/entries/{file_id}", "This had already been saved, and is stored once.")


def _key_prefix(visit: Visit) -> str:
    return f"form:{visit.form.text('entry_key')}:"


def _key(visit: Visit) -> str:
    """The same figures from the same showing of a form are a second click, not more specimens."""
    sent = [(name, str(text)) for name, text in visit.form.sent.multi_items() if name != "csrf"]
    return _key_prefix(visit) + digest([visit.request.url.query, sorted(sent)])


def _form_page(
    visit: Visit, template: str, columns: Columns, question: BenchQuestion | None, **values: object
) -> Response:
    return visit.page(
        template,
        409 if question and visit.form.ok else None,
        columns=columns,
        question=question,
        entry_key=visit.form.typed.get("entry_key") or secrets.token_urlsafe(16),
        specimens=specimens.SPECIMENS,
        usual_specimens=specimens.USUAL_SPECIMENS,
        more_specimens=specimens.uses_further_rows(visit.form),
        today=visit.site.today(),
        **values,
    )
