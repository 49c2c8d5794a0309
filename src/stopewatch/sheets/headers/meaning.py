"""What one header says: its quantity, unit, age, replicate number and statistic."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.terms import BINDER_TERMS, MATERIAL_TERMS, VALUE_TERMS
from stopewatch.domain.units import UNITS, Unit
from stopewatch.domain.vocabulary import AMOUNTS, BINDERS, FIELDS, FILLERS, MATERIALS, SHARES
from stopewatch.sheets.cells.words import UNIT_KEYS, key, keys, phrases, tokens

STRENGTH, LOAD, RATIO = "ucs_mpa", "peak_load_kn", "binder_tailings_ratio"
# Quantities that are not columns until the rest of the table, or the user, says more.
BINDER, DATE, SOME_RATIO, PARTS = "binder", "date", "ratio", "parts"
# A wide table may repeat these for each age or specimen.
PER_BREAK = (
    *(name for name, field in FIELDS.items() if field.role == "result"),
    *("specimen_id", "test_date", "age_days", "target_mpa", "operator", DATE),
)


@dataclass(frozen=True)
class Meaning:
    """`quantity` is a column name, a material, or one of the open quantities above."""

    quantity: str
    unit: Unit | None = None
    age_days: float | None = None
    number: float | None = None
    statistic: str = ""
    shape: str = ""
    parts: tuple[str, ...] = ()
    is_inverted: bool = False
    # `28d` and `Cube 1` only imply a strength; `UCS of the fill (MPa)` has words left over.
    is_implied: bool = False
    is_loose: bool = False
    is_mapped: bool = False
    # The place of its term among the quantity's aliases.
    rank: int = 0


_NAMES: dict[str, tuple[str, int]] = {
    key(term): (quantity, rank)
    for quantity, terms in {
        **{name: field.aliases for name, field in FIELDS.items()},
        **{material: terms.split("|") for material, terms in MATERIAL_TERMS.items()},
        BINDER: BINDER_TERMS.split("|"),
        DATE: ("date", "fecha", "日期"),
    }.items()
    for rank, term in enumerate(terms, start=1)
}
MEANS = keys("mean|average|avg|ave|promedio|prom|media|moyenne|moy|平均|平均值|均值|代表值")
SPREADS = keys(
    "std|sd|stdev|std dev|st dev|standard deviation|deviation|dev|cov|cv|variance|range|error|"
    "min|max|minimum|maximum|median|count|desviacion|desviacion estandar|ecart type|标准差|"
    "变异系数|最大值|最小值"
)
_WORDS = {
    word: kind
    for kind, words in {
        "filler": keys(
            "no|nr|nro|num|number|numero|id|code|codigo|of|at|after|the|by|per|de|del|la|du|"
            "des|en|value|valor|valeur|measured|actual|achieved|obtained|obtenida|alcanzada|medida|"
            "obtenue|mesuree|lab|编号|号|值|实测|单块|单个|"
            "dd/mm/yyyy|mm/dd/yyyy|yyyy-mm-dd|dd/mm/yy|mm/dd/yy|dd/mm/aaaa|jj/mm/aaaa"
        ),
        "break": keys("test|result|results|break|ensayo|resultado|essai|resultat"),
        "amount": keys(
            "content|dosage|dose|addition|amount|mass|weight|wt|w/w|dry|total|added|contenido|"
            "share|replacement|"
            "dosis|peso|masa|teneur|taux|masse|massique|含量|掺量|用量|质量|basis|base|seco|secos|"
            "seca|sec|secs|seche|totales|totale|totaux|占|干|总"
        ),
        "ratio": keys("ratio|mix ratio|proportion|relacion|razon|rapport|比|配比|配合比"),
        "of solids": keys(
            "of solids|of dry solids|of total solids|of total dry solids|of total dry mass|"
            "of all dry solids|of total dry weight|masse seche totale|peso seco total|"
            "占干料|占固体|占干固体|占总固体"
        ),
        "of tailings": keys(
            "of tailings|of dry tailings|by dry mass of tailings|by mass of tailings|"
            "by weight of tailings|de relave|des residus"
        ),
        "mean": MEANS,
        "spread": SPREADS,
    }.items()
    for word in words
}
_OTHER_TESTS = keys(
    "tensile|tension|flexural|bending|shear|yield|bond|splitting|brazilian|triaxial|modulus|"
    "pullout|point load|vane|traccion|flexion|traction|cisaillement|抗拉|抗折|抗剪|劈裂|模量"
)
_NOT_UCS = _OTHER_TESTS | keys(
    "split|residual|strain|density|mass|weight|slump|velocity|upv|porosity|moisture|pull|cohesion|"
    "adhesion|corte|densidad|densite|密度|predicted|prediction|estimated|expected|forecast|model|"
    "fitted|projected|extrapolated|esperada|estimada|proyectada|prevue|estimee|attendue|预测|推定|"
    "target|design|required|req|req'd|specified|spec|nominal|limit|lower|upper|diseno|"
    "especificada|requerida|exigida|exigee|requise|specifiee|visee|要求|设计|目标|"
    "gain|loss|difference|ratio|index|class|grade|cement|month|months|year|years"
)
_COMPRESSION = keys("ucs|compressive|compression|compresion|抗压")
_REWORDINGS = (
    (r"(?i)\(component \d+\)", " "),
    (r"(?i)\bdate ?(/|&|and)? ?time\b", "date"),
    # R28, f28 and σ28, where the unit shows that they are stresses.
    (r"^[Rrfσ][ _]?(?=\d.*(?i:[mk]pa|psi|n/mm|/cm))", "UCS "),
)
_LETTERS = {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "f": 6, "i": 1, "ii": 2, "iii": 3}
_CANONICAL = {key(name): name for name in FIELDS}
_SHAPES = {
    word: shape
    for shape, words in VALUE_TERMS["specimen_shape"].items()
    for word in keys(words) & _NAMES.keys()
}
_SHARE_OF = {material: name for name, material in SHARES.items()}
_BY_UNIT_ALONE = {"stress": STRENGTH, "force": LOAD, "time": "age_days"}
_LONGEST_TERM_WORDS = 8
_LONGEST_HEADER = 200


def is_another_measure(text: str) -> bool:
    """Say whether a heading names something other than a measured compressive strength."""
    return bool(phrases(text) & _NOT_UCS)


def is_another_test(title: str) -> bool:
    """Say whether a title, or a test's name, is of another test and not also of compression."""
    words = phrases(title)
    return bool(words & _OTHER_TESTS) and (not words & _COMPRESSION or "triaxial" in words)


def abbreviation(header: str) -> str:
    """Return the letters of a header such as `Cw (%)` or `C/T`, if it has at most three."""
    letters = key(re.sub(r"[(\[].*|%", "", header))
    return letters if re.fullmatch("[a-z]{1,3}", letters) else ""


def is_export(headers: list[str]) -> bool:
    return "source_row" in headers and STRENGTH in headers


def canonical(name: str) -> Meaning:
    return Meaning(AMOUNTS.get(name, name), UNITS.get(FIELDS[name].unit))


@lru_cache(maxsize=4096)
def parse_header(header: str) -> Meaning | None:
    """Return None unless every word is understood, since one more word can change the quantity."""
    if len(header) > _LONGEST_HEADER:
        return None
    if name := _CANONICAL.get(key(header)):
        return canonical(name)
    plainer = header
    for pattern, words in _REWORDINGS:
        plainer = re.sub(pattern, words, plainer)
    found = _scan(tokens(plainer))
    if found["other"]:
        return _loose_strength(header, found)
    if len(set(found["unit"])) > 1 or len(found["age"]) > 1:
        return None
    meaning = _quantity(header, found)
    return meaning if meaning and _is_coherent(meaning, found) else None


def details(header: str) -> Meaning:
    """Return the unit and age that even an unknown header shows, as in `Press 2, 7d (psi)`."""
    bracketed = re.findall(r"[(\[（]([^()\[\]（）]*)[)\]）]", header)
    words = re.split(r"[\s_]+", header)
    endings = [end for n in (2, 1) if len(end := "".join(words[-n:])) > 1 or end == "%"]
    units = [UNIT_KEYS[key(text)] for text in (*bracketed, *endings) if key(text) in UNIT_KEYS]
    ages = _scan(tokens(header[:_LONGEST_HEADER]))["age"]
    return Meaning("", units[0] if units else None, float(ages[0]) if len(ages) == 1 else None)


class _Found(dict[str, list[str]]):
    def __missing__(self, kind: str) -> list[str]:
        return self.setdefault(kind, [])

    @property
    def quantities(self) -> list[str]:
        return list(dict.fromkeys(_NAMES[name][0] for name in self["name"]))

    @property
    def unit(self) -> Unit | None:
        return UNITS[self["unit"][0]] if self["unit"] else None


def _scan(words: list[str]) -> _Found:
    """Sort the words into kinds, taking the longest known term at each step."""
    found, at = _Found(), 0
    while at < len(words):
        kind, value, length = _next_term(words[at : at + _LONGEST_TERM_WORDS], found)
        found[kind].append(value)
        at += length
    return found


def _next_term(words: list[str], found: _Found) -> tuple[str, str, int]:
    first, second = words[0], "".join(words[1:2])
    in_strength = STRENGTH in found.quantities or bool(found["age"])
    if first[0].isdigit():
        number = first.replace(",", ".")
        for length in (3, 2):
            unit = UNIT_KEYS.get("".join(words[1:length]))
            if unit and unit.dimension == "time" and len(words) >= length:
                return "age", str(unit.to(UNITS["days"], float(number))), length
        return "number", number, 1
    for length in range(len(words), 0, -1):
        term = "".join(words[:length])
        if length == 1 and second[:1].isdigit():
            if term in UNIT_KEYS and UNIT_KEYS[term].symbol == "days":
                return "age", second.replace(",", "."), 2
            if term in ("a", "n"):
                return "filler", term, 1
        if length == 1 and term in _LETTERS and (in_strength or "specimen_id" in found.quantities):
            return "number", str(_LETTERS[term]), 1
        if term == "in" and second:
            return "filler", term, 1
        if term in UNIT_KEYS and (found["name"] or term not in _NAMES):
            return "unit", UNIT_KEYS[term].symbol, length
        # In `UCS D90` the 90 is an age, not a grading.
        if term in _NAMES and not (in_strength and re.fullmatch(r"d\d+", term)):
            return "name", term, length
        if term in _WORDS:
            return _WORDS[term], term, length
    return ("filler" if first in ("to", "a") and second and found["name"] else "other"), first, 1


def _quantity(header: str, found: _Found) -> Meaning | None:
    names, unit = found.quantities, found.unit
    numbers = [float(number) for number in found["number"]]
    age = float(found["age"][0]) if found["age"] else None
    if age is None and len(numbers) == 2:
        age = numbers.pop(0)
    if len(numbers) > 1 or (numbers and numbers[0] % 1):
        return None
    statistic = "spread" if found["spread"] else "mean" if found["mean"] else ""
    rank = max((_NAMES[name][1] for name in found["name"]), default=0)
    shape = next((_SHAPES[name] for name in found["name"] if name in _SHAPES), "")
    base = Meaning("", unit, age, numbers[0] if numbers else None, statistic, shape, rank=rank)

    if len(names) > 2:
        # `Water/cement (w/c)` says one thing twice.
        names = [name for name in names if not name.endswith("_ratio")]
    if unit == UNITS["%"] and names[0:1] in ([BINDER], ["cement"]) and names[1:] == ["solids_pct"]:
        return replace(base, quantity="binder_pct")
    if unit == UNITS["%"] and names[1:] == [BINDER] and names[0] in _SHARE_OF:
        names = names[:1]
    if names == ["water", BINDER] and not unit and not found["amount"]:
        return replace(base, quantity="water_binder_ratio")
    if len(names) == 2 and names[0] == "tailings" and names[1] in ANALYSED:
        names = names[1:]
    if len(names) > 1 and all(name in (*MATERIALS, BINDER) for name in names):
        is_ratio = found["ratio"] or re.search(r"[:：/]|\bto\b", header.replace("/m", ""))
        is_of_tailings = unit == UNITS["%"] and names[-1] == "tailings"
        return _ratio(base, names) if is_ratio or is_of_tailings else None
    # In `Specimen diameter` and `Cube strength`, the specimen is not the quantity.
    named = [name for name in names if name not in ("specimen_id", "sample_id")]
    if found["ratio"] and not names:
        return replace(base, quantity=SOME_RATIO)
    if set(named) == {STRENGTH, "age_days"} or (named == ["age_days"] and (numbers or age)):
        if age is None:
            base = replace(base, age_days=base.number, number=None)
        unit = None if unit and unit.symbol == "days" else unit
        return replace(base, quantity=STRENGTH, unit=unit, is_implied=STRENGTH not in named)
    if len(named) > 1:
        return None
    if named:
        return _binder_share(replace(base, quantity=named[0]), found)
    if unit and unit.dimension in _BY_UNIT_ALONE and unit.symbol != "Pa":
        return replace(base, quantity=_BY_UNIT_ALONE[unit.dimension], is_implied=True)
    is_specimen = names or found["break"]
    if age is not None or statistic or (numbers and (is_specimen or not found["filler"])):
        return replace(base, quantity=STRENGTH, is_implied=True)
    return replace(base, quantity=names[-1]) if names else None


def _ratio(base: Meaning, materials: list[str]) -> Meaning | None:
    """Read `Cement:Tailings`, `Water/binder` or `FA:OPC:PT`."""
    roles = [
        "binder" if name in (BINDER, "cement") else "filler" if name in FILLERS else name
        for name in materials
    ]
    if sorted(roles) == ["binder", "filler"]:
        return replace(base, quantity=RATIO, is_inverted=roles[0] == "filler")
    if sorted(roles) == ["binder", "water"]:
        return replace(base, quantity="water_binder_ratio", is_inverted=roles[0] == "binder")
    parts = tuple("cement" if name == BINDER else name for name in materials)
    is_whole_mix = set(parts) & set(BINDERS) and set(parts) & set(FILLERS)
    return replace(base, quantity=PARTS, parts=parts) if is_whole_mix else None


def _binder_share(meaning: Meaning, found: _Found) -> Meaning:
    """A percentage of binder is a column only once its basis is known."""
    is_share = meaning.unit and meaning.unit.dimension == "share"
    if is_share and meaning.quantity in _SHARE_OF:
        return replace(meaning, quantity=_SHARE_OF[meaning.quantity])
    if meaning.quantity not in (BINDER, "cement") or not is_share:
        return meaning
    basis = "binder_pct" if found["of solids"] else RATIO if found["of tailings"] else BINDER
    return replace(meaning, quantity=basis)


def _is_coherent(meaning: Meaning, found: _Found) -> bool:
    quantity, unit = meaning.quantity, meaning.unit
    field = FIELDS.get(quantity)
    is_amount = quantity in (*MATERIALS, BINDER)
    if (meaning.age_days is not None or meaning.number is not None) and quantity not in PER_BREAK:
        return False
    if meaning.statistic and not (field and field.role == "result"):
        return False
    if found["amount"] and not (is_amount or (field and field.role in ("mix", "material"))):
        return False
    if found["ratio"] and not quantity.endswith((SOME_RATIO, PARTS)):
        return False
    if found["of tailings"] and quantity != RATIO and not (field and field.role == "material"):
        return False
    if found["of solids"] and quantity not in ("binder_pct", "solids_pct"):
        return False
    if unit is None:
        # With no unit, "water content" is a moisture.
        return not (quantity == "water" and "content" in found["amount"])
    return unit.dimension in dimensions(quantity)


def dimensions(quantity: str) -> tuple[str, ...]:
    """Return the dimensions that a quantity's unit may have."""
    if quantity in (*MATERIALS, BINDER):
        own = {"water": ("water mass", "water dosage"), BINDER: ("share",)}.get(quantity, ())
        return ("mass", "dosage", "parts", *own)
    if quantity == RATIO:
        return ("share",)
    unit = UNITS.get(FIELDS[quantity].unit) if quantity in FIELDS else None
    return (unit.dimension,) if unit else ()


def _loose_strength(header: str, found: _Found) -> Meaning | None:
    """`UCS of the cured fill (MPa)` is a strength, if no plainer header claims to be."""
    unit, ages = found.unit, found["age"]
    if found["other"] == ["time"] and unit and unit.dimension == "time" and not found["name"]:
        return Meaning("age_days", unit, is_implied=True)
    is_strength = STRENGTH in found.quantities and (unit.dimension == "stress" if unit else ages)
    if not is_strength or len(set(found["unit"])) > 1 or len(ages) > 1 or found["spread"]:
        return None
    if is_another_measure(header):
        return None
    statistic = "mean" if found["mean"] else ""
    return Meaning(STRENGTH, unit, float(ages[0]) if ages else None, None, statistic, is_loose=True)
