"""The lab's forms, built from the site's columns, and the rows that they make."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date

from stopewatch.actions.ingest.posted import state_named
from stopewatch.domain.loads import SIZES, strength_from_load_mpa
from stopewatch.domain.numbers import NotANumber, parse_typed
from stopewatch.domain.record.names import plain_id
from stopewatch.domain.record.states import Origin, State
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.domain.vocabulary import FIELDS, Field
from stopewatch.web.forms import Form

SPECIMENS = 6
USUAL_SPECIMENS = 3
_OF_A_SPECIMEN = ("specimen_id", "peak_load_kn", "ucs_mpa")
_OF_A_TEST = (
    "test_date",
    "age_days",
    "operator",
    "specimen_shape",
    "diameter_mm",
    "side_mm",
    "height_mm",
    "area_mm2",
)
# Any site may record these, though it has not declared them.
_OPTIONAL = (
    *("stope", "pour_id", "pour_type", "origin"),
    *("target_mpa", "target_age_days", "volume_m3", "dry_tonnes"),
)
_SUGGESTED = {"pour_type": ["plug", "main"], "specimen_shape": ["cylinder", "cube", "prism"]}
_GROUPS = {
    "Sample": ("identity", "time", "specification", "production"),
    "Mix": ("mix",),
    "Materials": ("material",),
    "Curing and other": ("condition", "fresh", "result", "other"),
}


@dataclass(frozen=True)
class Columns:
    """The site's columns, by whether they describe a sample, one test of it, or one specimen."""

    sample: list[Field]
    test: list[Field]
    specimen: list[Field]
    required: set[str]
    optional: list[Field]
    # The cells of the samples that were cast last, newest first.
    latest: Sequence[Row]

    @classmethod
    def of(cls, site: Site, *, known: Row | None = None, latest: Sequence[Row] = ()) -> "Columns":
        """`known` holds the cells of a stored sample, for which only its test is asked."""
        declared = {n: f for n, f in site.settings.fields.items() if n != "planned_age_days"}
        last = latest[0] if latest else {}
        # A registered sample must be found again, and every break has a strength.
        fields = {name: FIELDS[name] for name in ("sample_id", "age_days", "ucs_mpa")} | declared
        if "cast_date" in fields or "test_date" in fields:
            fields = {
                name: FIELDS[name] for name in ("sample_id", "cast_date", "test_date")
            } | fields
        if "peak_load_kn" in fields and not set(SIZES) & set(fields):
            size = "side_mm" if site.settings.reading.side_mm else "diameter_mm"
            fields[size] = FIELDS[size]
        dated = "cast_date" in (fields if known is None else known)
        # Any two of cast date, test date and age give the third.
        fields.pop("age_days" if dated else "test_date", None)
        sample = [f for name, f in fields.items() if name not in (*_OF_A_SPECIMEN, *_OF_A_TEST)]
        required = {"cast_date", "test_date", "age_days"} | ({"sample_id"} & set(declared))
        # Sites differ in what they always record, and a dose left blank by mistake teaches nothing.
        required |= {f.name for f in sample if f.role == "mix" and last.get(f.name) is not None}
        return cls(
            [] if known is not None else sample,
            [fields[name] for name in _OF_A_TEST if name in fields],
            [fields[name] for name in _OF_A_SPECIMEN if name in fields],
            required,
            [FIELDS[name] for name in _OPTIONAL if name not in fields and known is None],
            latest,
        )

    @property
    def last(self) -> Row:
        """What a new sample may copy from the one before: not its id, nor what was measured."""
        newest = self.latest[0] if self.latest else {}
        names = {
            f.name for f in (*self.sample, *self.optional) if f.role not in ("fresh", "production")
        }
        names -= {"sample_id", "cast_date", "origin"}
        return {name: newest[name] for name in names if newest.get(name) is not None}

    def choices(self, field: Field) -> list[str]:
        """Suggest the names in use, so that one stope is not spelled in two ways."""
        used = [row.get(field.name) for row in self.latest] if field.names_a_group else []
        return list(dict.fromkeys([*filter(None, used), *_SUGGESTED.get(field.name, ())]))[:30]

    @property
    def groups(self) -> dict[str, list[Field]]:
        found = {
            name: [f for f in self.sample if f.role in roles] for name, roles in _GROUPS.items()
        }
        return {name: fields for name, fields in found.items() if fields}


def sample_cells(site: Site, record: Row) -> Row:
    """Return what a stored value says about its sample, which its other breaks share."""
    cells = record | record["attributes"]
    columns = Columns.of(site)
    shared = [f for f in (*columns.sample, *columns.optional) if f.role != "other" or f.is_input]
    return {f.name: cells[f.name] for f in shared if cells.get(f.name) is not None}


def naming_cells(site: Site, cells: Row) -> Row:
    """Return what a break's rows say of their sample: which it is, and what to expect of it."""
    if "sample_id" not in cells:
        return cells
    names = ("sample_id", "origin", "cast_date", "pour_id", "binder_lot", *site.settings.inputs)
    return {name: cell for name, cell in cells.items() if name in names}


def uses_further_rows(form: Form) -> bool:
    further = tuple(f"-{number}" for number in range(USUAL_SPECIMENS + 1, SPECIMENS + 1))
    return any(text for name, text in form.typed.items() if name.endswith(further))


def read_sample(form: Form, columns: Columns, today: date) -> Row:
    cells = _read(form, [*columns.sample, *columns.optional], columns.required, today)
    if cells.get("origin", Origin.PLANT) not in list(Origin):
        form.errors["origin"] = f"Choose from {', '.join(Origin)}."
    mix = [field.name for field in columns.sample if field.role == "mix"]
    if mix and not any(name in cells for name in mix):
        form.errors.setdefault(mix[0], "Give the mix.")
    return cells


def read_planned_ages(form: Form, site: Site) -> list[float]:
    typed = [*form.ticked("ages"), *form.text("other_ages").replace(", ", " ").split()]
    age = site.settings.field("age_days")
    ages = set()
    for text in typed:
        try:
            ages.add(days := parse_typed(text))
        except NotANumber:
            days = -1
        if not 0 < days <= (age.high or days):
            form.errors["other_ages"] = "Give ages in days, such as 3, 56."
    if not typed:
        form.errors["other_ages"] = "Tick or type at least one age."
    return sorted(ages)


def read_breaks(form: Form, columns: Columns, sample: Row, site: Site) -> list[Row]:
    """Return one whole row for each specimen that was filled in."""
    test = sample | _read(form, columns.test, columns.required, site.today())
    if "test_date" in test and test["test_date"] < test.get("cast_date", date.min):
        form.errors["test_date"] = f"This is before the sample was cast, on {test['cast_date']}."
    rows = [
        test | specimen
        for number in range(1, SPECIMENS + 1)
        if (specimen := _read_specimen(form, columns, number))
    ]
    if not rows:
        form.errors.setdefault("ucs_mpa-1", "Give at least one result.")
    for row in rows:
        if "peak_load_kn" in row:
            row["ucs_mpa"] = float(strength_from_load_mpa(row, site.settings.reading))
            if math.isnan(row["ucs_mpa"]):
                size = next(field.name for field in columns.test if field.name in SIZES)
                form.errors.setdefault(size, "A load needs the specimen's size.")
    # A lost row with no id would end the whole break, which one lost specimen does not.
    broken = [row for row in rows if row.get("state") != State.LOST]
    lost = [row for row in rows if row not in broken and "specimen_id" in row]
    return broken + lost if broken else [test | {"state": State.LOST}]


def _read_specimen(form: Form, columns: Columns, number: int) -> Row:
    strength = f"ucs_mpa-{number}"
    state = state_named(form.text(strength))
    cells = {
        field.name: value
        for field in columns.specimen
        if not (state and field.name == "ucs_mpa")
        if (value := form.column(replace(field, name=f"{field.name}-{number}"))) is not None
    }
    earlier = [plain_id(form.text(f"specimen_id-{n}")) for n in range(1, number)]
    if "specimen_id" in cells and plain_id(str(cells["specimen_id"])) in earlier:
        form.errors[f"specimen_id-{number}"] = "Another specimen above has this id."
    results = [name for name in ("peak_load_kn", "ucs_mpa") if name in cells]
    if state or form.ticked(f"too_soft-{number}"):
        if results:
            form.errors[strength] = "Give a result, or say that there is none, but not both."
        return cells | {"state": State.TOO_SOFT if state in (None, State.TOO_SOFT) else State.LOST}
    if len(results) == 2:
        form.errors[strength] = "Give the load or the strength, not both."
    if cells and not results:
        form.errors.setdefault(strength, "Give its result, or clear its id.")
    return cells


def _read(form: Form, fields: Iterable[Field], required: set[str], today: date) -> Row:
    cells = {field.name: form.column(field, required=field.name in required) for field in fields}
    for name in ("cast_date", "test_date"):
        if isinstance(day := cells.get(name), date) and day > today:
            form.errors[name] = "This is in the future."
    return {name: cell for name, cell in cells.items() if cell is not None}
