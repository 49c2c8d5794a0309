"""Made-up but plausible strength laws. The seed picks the form as well as the constants."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stopewatch.domain.mix import proportions

Floats = NDArray[np.float64]

FORMS = ("power", "abrams", "bolomey", "gel_space")
# Mean and standard deviation of the tailings' analysis.
OXIDES = {
    "sio2_pct": (52.0, 2.5),
    "cao_pct": (8.0, 0.8),
    "al2o3_pct": (11.0, 0.9),
    "fe2o3_pct": (12.0, 1.2),
    "so3_pct": (3.0, 0.4),
}
USUAL_BINDER_PCT = 6.0
USUAL_SOLIDS_PCT = 75.0


@dataclass(frozen=True)
class Law:
    """The median strength of a mix, before scatter and faults."""

    form: str
    # At 28 days, for the usual mix and tailings.
    usual_mpa: float
    # Per cent of strength for one per cent of binder, at the usual mix.
    steepness: float
    packing_per_solids_pct: float
    hardening_days: float
    oxide_effect_per_sd: dict[str, float]

    @classmethod
    def draw(cls, seed: int) -> "Law":
        rng = np.random.default_rng([seed, 0])
        effects = {"cao_pct": rng.uniform(0.01, 0.04), "so3_pct": -rng.uniform(0.01, 0.04)}
        return cls(
            form=FORMS[seed % len(FORMS)],
            usual_mpa=rng.uniform(1.0, 1.8),
            steepness=rng.uniform(1.0, 1.5),
            packing_per_solids_pct=rng.uniform(0.0, 0.03),
            hardening_days=rng.uniform(6, 14),
            oxide_effect_per_sd=effects,
        )

    def strength_mpa(self, frame: pd.DataFrame) -> Floats:
        """Needs the age and the proportions, in any form; a missing oxide is at its mean."""
        mix = proportions(frame)
        usual = proportions(
            pd.DataFrame({"binder_pct": [USUAL_BINDER_PCT], "solids_pct": [USUAL_SOLIDS_PCT]})
        )
        richness = (usual["water_binder_ratio"].item() / mix["water_binder_ratio"]).to_numpy()
        log_gain = self.packing_per_solids_pct * (mix["solids_pct"] - USUAL_SOLIDS_PCT)
        for name, oxide in frame.reindex(columns=list(self.oxide_effect_per_sd)).items():
            mean, sd = OXIDES[name]
            log_gain += self.oxide_effect_per_sd[name] * (oxide.fillna(mean) - mean) / sd
        age_days = frame["age_days"].to_numpy(dtype=float)
        maturity = self._maturity(age_days, richness) / self._maturity(np.array(28.0), richness)
        return np.asarray(self.usual_mpa * self._dose(richness) * maturity * np.exp(log_gain))

    def _dose(self, richness: Floats) -> Floats:
        n = self.steepness
        if self.form == "power":
            return richness**n
        if self.form == "abrams":
            return np.exp(n * (1 - 1 / richness))
        if self.form == "bolomey":
            return np.maximum(1 + n * (richness - 1), 0.1 * richness)
        return (2 * richness / (1 + richness)) ** (2 * n)

    def _maturity(self, age_days: Floats, richness: Floats) -> Floats:
        scaled = age_days / self.hardening_days
        if self.form == "power":
            return np.log1p(3 * scaled)
        if self.form == "abrams":
            return scaled / (1 + scaled)
        if self.form == "bolomey":
            return 1 - np.exp(-(scaled**0.7))
        # Here a richer mix also hardens sooner.
        return scaled / (1 / richness + scaled)
