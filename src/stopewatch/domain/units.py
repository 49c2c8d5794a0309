"""The units that labs write, and conversion between them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    """`size` is in the first unit of its dimension; `zero` is where its scale starts."""

    symbol: str
    dimension: str
    size: float
    spellings: str
    zero: float = 0.0

    def to(self, other: "Unit", value: float) -> float:
        if self == other:
            return value
        # Rounded so that 861 kPa is the same float as a typed 0.861 MPa.
        return float(f"{(value - self.zero) * self.size / other.size + other.zero:.12g}")


_UNITS = (
    Unit("MPa", "stress", 1, "mpa|n/mm2|n mm-2|mn/m2|megapascal|megapascals|兆帕|мпа"),
    Unit("kPa", "stress", 1e-3, "kpa|kn/m2|kilopascal|kilopascals|千帕|кпа"),
    Unit("Pa", "stress", 1e-6, "pa|n/m2|pascal|pascals|帕"),
    Unit("psi", "stress", 0.006894757293168, "psi|lb/in2|lbf/in2"),
    Unit("ksi", "stress", 6.894757293168, "ksi"),
    Unit("kgf/cm²", "stress", 0.0980665, "kgf/cm2|kg/cm2"),
    Unit("kN", "force", 1, "kn|千牛|кн"),
    Unit("N", "force", 1e-3, "n|newton|newtons"),
    Unit("lbf", "force", 0.0044482216152605, "lbf"),
    Unit("kgf", "force", 0.00980665, "kgf"),
    Unit("mm", "length", 1, "mm|毫米"),
    Unit("µm", "length", 1e-3, "um|micron|microns|micras|微米"),
    Unit("cm", "length", 10, "cm|厘米"),
    Unit("in", "length", 25.4, "in|inch|inches|pulg|pulgadas|po"),
    Unit("mm²", "area", 1, "mm2"),
    Unit("cm²", "area", 100, "cm2"),
    Unit("in²", "area", 645.16, "in2|sq in"),
    Unit("m³", "volume", 1, "m3|cubic metres|cubic meters|立方米"),
    Unit("yd³", "volume", 0.764554857984, "yd3|cubic yards"),
    Unit(
        "days", "time", 1, "d|day|days|dia|dias|j|jour|jours|天|日|tage|tagen|giorni|сут|суток|дней"
    ),
    Unit("hours", "time", 1 / 24, "h|hr|hrs|hour|hours|horas|heures|小时"),
    Unit("weeks", "time", 7, "wk|wks|week|weeks|semanas|semaines|周"),
    Unit("%", "share", 1, "%|pct|percent|percentage|porcentaje|pourcentage"),
    Unit("fraction", "share", 100, "fraction|frac|fraccion"),
    Unit("°C", "temperature", 1, "c|oc|deg c|degrees c|celsius|摄氏度"),
    Unit("°F", "temperature", 5 / 9, "f|deg f|degrees f|fahrenheit", zero=32),
    Unit("kg", "mass", 1, "kg|kgs|千克|公斤"),
    Unit("g", "mass", 1e-3, "g|gr|gram|grams|克"),
    Unit("t", "mass", 1000, "t|tonne|tonnes|吨"),
    Unit("lb", "mass", 0.45359237, "lb|lbs"),
    Unit("kg/m³", "dosage", 1, "kg/m3|kg m-3|kg per m3|kg in a m3 mixture|kg/cum"),
    Unit("t/m³", "dosage", 1000, "t/m3"),
    Unit("lb/yd³", "dosage", 0.593276421, "lb/yd3|lbs/yd3|lb/cy|pcy"),
    Unit("parts", "parts", 1, "parts|part|partes|份"),
    # A volume is a mass only for water.
    Unit("L", "water mass", 1, "l|litre|litres|liter|liters|litros"),
    Unit("mL", "water mass", 1e-3, "ml"),
    Unit("L/m³", "water dosage", 1, "l/m3"),
)

UNITS = {unit.symbol: unit for unit in _UNITS}
