"""`stopewatch study`, on a real site, Prefect server and Dask cluster."""

import re
import shutil
import socket
from xml.etree import ElementTree

import pandas as pd
import pytest
from support.trees import campaign

from stopewatch.actions.train import study, study_workers
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.modelling.learners import extras
from stopewatch.modelling.study.plan import Request
from stopewatch.system.locks import locked

pytestmark = pytest.mark.usefixtures("prefect_server")

SMALL = Request(["dt", "gb"], ["random", "gwo"], population=3, iterations=1, splits=2, folds=2)
FIGURES = {
    "comparison", "convergence", "distributions", "elimination", "errors", "importance", "parity",
    "partial-dependence", "pearson", "shap-beeswarm", "shap-dependence", "shap-shares",
    "strength-by-age", "taylor",
}  # fmt: skip


@pytest.fixture
def make_site(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")

    def make(tests, *options):
        file, folder = tmp_path / "results.csv", tmp_path / "site"
        tests.rename(columns={"sample_key": "sample_id"}).to_csv(file, index=False)
        if not folder.exists():
            cli("init", "--from", file, "--site", folder, *options)
        cli("ingest", file, "--site", folder)
        return Site.open(folder)

    return make


def scores_of(site, request=SMALL, scheduler=None, on_progress=lambda line, share: None):
    with study.opened(site, request, scheduler, on_progress) as study_run:
        compared = study.compare(study_run, study.select_inputs(study_run))
    assert not compared.failed
    return study_run, [(e.label, e.outcome.predicted_mpa.tolist()) for e in compared.entries]


def test_a_study_gives_its_rows_one_report_and_every_export(cli, make_site):
    hostile = "=<b>Dose</b> [%]"
    tests = campaign().assign(material_source=["north"] * 30 + ["<i>south"] * 30)
    tests[hostile] = [1.0, 1.0, 1.0, 2.0, 2.0, 2.0, None, None, None, 3.0, 3.0, 3.0] * 5
    site = make_site(tests, "--column", f"{hostile}=input")
    options = ["--models", "dt, GB", "--searches", "random,gwo", "--splits", 2, "--folds", 2]
    reply = cli(
        "study",
        "--site",
        site.root,
        *options,
        "--population",
        3,
        "--iterations",
        1,
        "--explain",
        "gwo-dt",
    )
    assert reply["favourite"] == "gwo-dt"

    rows = pd.DataFrame(reply["rows"])
    assert len(rows.drop_duplicates(["model", "search", "rfe", "protocol"])) == (2 * 2 * 2 + 1) * 2
    assert set(rows["model"]) == {"dt", "gb", "curve"}
    assert (rows["mae_mpa"] <= rows["rmse_mpa"]).all() and (rows["rae"] > 0).all()
    assert rows.query("model == 'curve'")["r2"].min() > 0.9
    assert [finding["choice"] for finding in reply["findings"]] == [
        "gwo",
        "RFE",
        *["random-rows"] * 2,
    ]

    report = site.root / reply["report"]
    page, exports = report.read_text(), report.parent / "study"
    assert "<b>Dose" not in page and "<i>" not in page
    assert page.count("data:image/svg+xml") == len(FIGURES)
    assert {path.stem for path in exports.glob("*.svg")} == FIGURES
    assert set(re.findall(r'href="study/(.*?)"', page)) == {p.name for p in exports.iterdir()}
    for path in exports.glob("*.svg"):
        assert ElementTree.parse(path).getroot().tag.endswith("svg")
    exported = pd.read_csv(exports / "scores.csv")
    assert exported["rmse_mpa"].tolist() == pytest.approx(rows["rmse_mpa"].tolist())
    values = pd.read_csv(exports / "shap-values.csv")
    assert len(values) == len(tests)
    total_mpa = values["base_mpa"] + values.filter(like="shap_").sum(axis=1)
    assert total_mpa.tolist() == pytest.approx(values["predicted_mpa"].tolist(), abs=1e-4)
    assert report.parent.name in (site.reports / "index.html").read_text()


def test_an_interrupted_study_resumes_without_redoing_finished_work(make_site):
    site, lines = make_site(campaign()), []

    def interrupt(line, share):
        lines.append(line)
        if line.startswith("Tuning: 5 of"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scores_of(site, on_progress=interrupt)
    assert re.fullmatch(r"Tuning: 5 of \d+, about \d+ (s|min) left", lines[-1])
    finished = sorted((site.state / "study").glob("*/*"))
    assert len(finished) == 2 * 2 * 2 + 5
    finished[0].write_bytes(b"damaged")

    study_run, resumed = scores_of(site)
    assert study_run.reused == {path.name for path in finished[1:]}
    assert not study_run.ran & study_run.reused
    shutil.rmtree(site.state / "study")
    assert scores_of(site)[1] == resumed

    make_site(campaign(mixes=22))
    assert not scores_of(site, Request(["dt"], ["none"], splits=1))[0].reused
    assert len(list((site.state / "study").iterdir())) == 1


def test_a_dask_cluster_and_a_process_pool_give_the_results_of_one_core(make_site, monkeypatch):
    from distributed import LocalCluster

    site = make_site(campaign())
    _, alone = scores_of(site)
    shutil.rmtree(site.state / "study")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    assert scores_of(site)[1] == alone
    shutil.rmtree(site.state / "study")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster:
        study_run, shared = scores_of(site, scheduler=cluster.scheduler_address)
        assert shared == alone
        assert cluster.scheduler.n_tasks >= len(study_run.ran) > 20

        monkeypatch.setattr(study_workers, "library_versions", lambda: {"numpy": "0.1"})
        with pytest.raises(StopewatchError, match=r"worker .* needs numpy 0\.1"):
            scores_of(site, scheduler=cluster.scheduler_address)


def test_a_study_that_cannot_run_is_refused_with_what_to_do(cli, make_site, monkeypatch):
    site = make_site(campaign(mixes=7))

    def refusal(*options):
        return cli("study", "--site", site.root, *options, exits=1)

    assert "Add results" in refusal()
    assert "dt, rf, gb, lightgbm, xgboost, cnn" in refusal("--models", "svm")
    assert "none, grid, random, bayes, gwo, woa, pso" in refusal("--searches", "gwo,ant")
    assert "woa-xgboost, rfe-gwo-gb" in refusal("--preset", "third")
    assert "pso-xgboost" in refusal("--preset", "woa-xgboost", "--models", "rf")
    make_site(campaign())
    with locked(site.state / "study.lock"):
        assert "Another study" in refusal("--models", "dt")
    monkeypatch.setattr(study_workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler answers" in refusal("--scheduler", address)
    monkeypatch.setitem(extras.MODULES, "dask", ("not_installed",))
    assert "pip install 'stopewatch[dask]'" in refusal("--scheduler", address)


def test_the_cnn_can_be_named_for_the_night_and_serves_as_champion(cli, make_site, tmp_path):
    site, new = make_site(campaign(mixes=30)), campaign(mixes=5, seed=1)
    settings = site.root / "site.toml"
    settings.write_text(settings.read_text() + '\n[training]\nrecipes = ["cnn"]\nfolds = 3\n')
    assert cli("retrain", "--site", site.root)["champion"]["recipe"] == "cnn"
    new.drop(columns=["sample_key", "ucs_mpa"]).to_csv(tmp_path / "mixes.csv", index=False)
    cli("predict", tmp_path / "mixes.csv", "--out", tmp_path / "out.csv", "--site", site.root)
    error_mpa = pd.read_csv(tmp_path / "out.csv")["predicted_mpa"] - new["ucs_mpa"]
    assert error_mpa.abs().mean() < 0.3 * new["ucs_mpa"].std()
