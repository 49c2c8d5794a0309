"""The study's report, with each table as CSV and each figure as SVG."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stopewatch.domain.site import Site
from stopewatch.modelling.study import findings, scores
from stopewatch.modelling.study.comparison import Comparison, Entry, Selections
from stopewatch.modelling.study.insight import Insight
from stopewatch.modelling.study.plan import StudyPlan
from stopewatch.modelling.study.splits import Data
from stopewatch.modelling.tuning.rfe import best_stage
from stopewatch.modelling.tuning.tuner import Failed
from stopewatch.reports import shap_figures
from stopewatch.reports.figures import svg
from stopewatch.reports.page import number, render
from stopewatch.reports.parity import BAND
from stopewatch.reports.spreadsheet import csv_bytes
from stopewatch.reports.study import data_figures, score_figures

# The folder, beside the page, of its exports.
EXPORTS = "study"
_MOST_DOTS = 300


class StudyReport:
    def __init__(
        self,
        site: Site,
        plan: StudyPlan,
        data: Data,
        selections: Selections,
        compared: Comparison,
        insight: Insight,
    ) -> None:
        self.site, self.plan, self.data, self.insight = site, plan, data, insight
        self.selections, self.compared = selections, compared
        self.scores = scores.by_split(compared.entries, data.ucs_mpa)
        self.summary = scores.summarise(self.scores)
        self.findings = [
            *findings.claims(compared.entries, data, plan),
            *findings.choices(self.scores, plan.test_share),
            *findings.flattery(compared.entries, data, plan.test_share),
        ]
        self.favourite = insight.label
        self.protocol = scores.main_protocol(self.scores)
        self.entries = [e for e in compared.entries if e.split.protocol == self.protocol]
        self.numbers = data.x.assign(ucs_mpa=data.ucs_mpa)

    def render(
        self, *, data_hash: str, versions: Mapping[str, str]
    ) -> tuple[str, dict[str, bytes]]:
        """Return the page, and its exports by file name."""
        images = {name: svg(figure) for name, figure in self._figures().items()}
        tested = self.tables["predictions"].query("part == 'test'")
        within = (tested["predicted_mpa"] - tested["ucs_mpa"]).abs() <= BAND * tested["ucs_mpa"]
        html = render(
            "study.html", self.site,
            report=self,
            exports=EXPORTS,
            images={name: b64encode(image).decode() for name, image in images.items()},
            tables={name: table.to_dict("records") for name, table in self.tables.items()},
            within=within.groupby(tested["protocol"]).mean().to_dict(),
            protocol_titles=score_figures.PROTOCOL_TITLES,
            model_title=score_figures.model_title,
            data_hash=data_hash,
            versions=versions,
        )  # fmt: skip
        files = {f"{name}.csv": csv_bytes(t) for name, t in self.tables.items() if not t.empty}
        return html, files | {f"{name}.svg": image for name, image in images.items()}

    def title(self, name: str) -> str:
        return self.site.settings.field(name).title

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        statistics = self.numbers.describe().T.assign(skew=self.numbers.skew())
        partial = [
            (name, value, mean_mpa)
            for name, curve in self.insight.partial_mpa.items()
            for value, mean_mpa in curve.items()
        ]
        return {
            "findings": pd.DataFrame(finding.record for finding in self.findings),
            "scores": self.summary,
            "scores-by-split": self.scores,
            "predictions": self._predictions(),
            "taylor": self._taylor(),
            "convergence": self._convergence(),
            "elimination": self._elimination(),
            "statistics": statistics.reset_index(names="column"),
            "pearson": self._pearson.reset_index(names="column"),
            "inputs": self._inputs(),
            "shap-values": self._shap_values(),
            "partial-dependence": pd.DataFrame(partial, columns=["input", "value", "mean_mpa"]),
        }

    def _figures(self) -> dict[str, Figure]:
        tables, title, insight = self.tables, self.title, self.insight
        shap_mpa = insight.explanation.shap_mpa
        rows = shap_mpa.sample(min(len(shap_mpa), _MOST_DOTS), random_state=0).index
        dots = replace(
            insight.explanation,
            shap_mpa=shap_mpa.loc[rows],
            inputs=insight.explanation.inputs.loc[rows],
        )
        predictions = tables["predictions"]
        tested = predictions[
            predictions["part"].eq("test") & predictions["protocol"].eq(self.protocol)
        ]
        importance = tables["inputs"].set_index("input")["importance_share"]
        figures = {
            "comparison": score_figures.comparison(self.summary),
            "taylor": score_figures.taylor(tables["taylor"]),
            "parity": score_figures.parity(predictions),
            "errors": score_figures.errors(tested),
            "importance": shap_figures.bars_figure(importance, title, "Share of importance (%)"),
            "shap-shares": shap_figures.shares_figure(shap_mpa, title),
            "shap-beeswarm": shap_figures.beeswarm_figure(dots, title),
            "shap-dependence": shap_figures.dependence_figure(
                dots.shap_mpa, dots.inputs, title, helps=insight.helps
            ),
            "partial-dependence": data_figures.partial_dependence(insight, title),
            "distributions": data_figures.distributions(self.numbers, title),
            "pearson": data_figures.pearson(self._pearson, title),
        }
        if "age_days" in self.data.tests:
            figures["strength-by-age"] = data_figures.strength_by_age(self.data.tests)
        if not tables["convergence"].empty:
            figures["convergence"] = score_figures.convergence(tables["convergence"])
        if not tables["elimination"].empty:
            figures["elimination"] = score_figures.elimination(tables["elimination"])
        return figures

    @cached_property
    def _pearson(self) -> pd.DataFrame:
        return self.numbers.loc[:, self.numbers.nunique() > 1].corr()

    def _predictions(self) -> pd.DataFrame:
        """The favourite's prediction of every test, in every split."""
        tests = self.data.tests.filter(["sample_key", "age_days", "ucs_mpa"])
        return pd.concat(
            [
                tests.reset_index(names="test").assign(
                    protocol=entry.split.protocol,
                    split=entry.split.number + 1,
                    part=np.where(tests.index.isin(entry.split.test), "test", "train"),
                    predicted_mpa=entry.outcome.predicted_mpa,
                )
                for entry in self.compared.entries
                if entry.label == self.favourite
            ],
            ignore_index=True,
        )

    def _shap_values(self) -> pd.DataFrame:
        """One row per test: its inputs, and the base and parts that add up to its prediction."""
        explanation = self.insight.explanation
        tests = self.data.tests.filter(["sample_key", "sample_id", "ucs_mpa"])
        return (
            tests.join(explanation.inputs)
            .assign(predicted_mpa=explanation.predicted_mpa, base_mpa=explanation.base_mpa)
            .join(explanation.shap_mpa.add_prefix("shap_").add_suffix("_mpa"))
            .reset_index(names="test")
        )

    def _taylor(self) -> pd.DataFrame:
        by_label: dict[str, list[Entry]] = {}
        for entry in self.entries:
            by_label.setdefault(entry.label, []).append(entry)
        rows = []
        for label, entries in by_label.items():
            measured = np.concatenate([self.data.ucs_mpa[e.split.test] for e in entries])
            predicted = np.concatenate([e.outcome.predicted_mpa[e.split.test] for e in entries])
            # A constant has no correlation, and sits at the origin whatever its angle.
            varies = np.ptp(measured) > 0 and np.ptp(predicted) > 0
            r = np.corrcoef(measured, predicted)[0, 1] if varies else 0.0
            ratio = predicted.std() / measured.std() if varies else 0.0
            rows.append((label, entries[0].recipe.model, r, ratio))
        return pd.DataFrame(rows, columns=["recipe", "model", "correlation", "sd_ratio"])

    def _convergence(self) -> pd.DataFrame:
        """Searches with and without RFE share a line, since they differ only in their inputs."""
        return pd.DataFrame(
            {
                "recipe": entry.label,
                "model": entry.recipe.model,
                "line": entry.recipe.search + entry.label.removeprefix(entry.recipe.name),
                "split": entry.split.number + 1,
                "candidates": step * entry.arm.population,
                "rmse_mpa": rmse_mpa,
            }
            for entry in self.entries
            if entry.arm
            for step, rmse_mpa in enumerate(entry.outcome.convergence, start=1)
        )

    def _elimination(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "model": model,
                "split": split.number + 1,
                "n_inputs": len(stage.columns),
                "rmse_mpa": stage.rmse_mpa,
                "chosen": stage is best_stage(stages),
            }
            for (split, model), stages in self.selections.items()
            if split.protocol == self.protocol and not isinstance(stages, Failed)
            for stage in stages
        )

    @cached_property
    def kept(self) -> dict[str, dict[str, int]]:
        """For each model with RFE, the number of splits in which it kept each input."""
        chosen = {(e.recipe.model, e.split): e.outcome.inputs for e in self.entries if e.recipe.rfe}
        counts = {model: dict.fromkeys(self.data.x, 0) for model, _ in chosen}
        for (model, _), inputs in chosen.items():
            for name in inputs:
                counts[model][name] += 1
        return counts

    def _inputs(self) -> pd.DataFrame:
        outcome, helps = self.insight.outcome, self.insight.helps
        worth = pd.Series(outcome.importances, index=outcome.inputs)
        shares = shap_figures.shares(self.insight.explanation.shap_mpa)
        ranges = [
            "; ".join(f"{number(low)} to {number(high)}" for low, high in helps.get(name, ()))
            for name in shares.index
        ]
        table = shares.to_frame("shap_share")
        table = table.assign(importance_share=worth / (worth.sum() or 1), helps=ranges)
        return table.reset_index(names="input")
