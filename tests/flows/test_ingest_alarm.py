from support.monitored import Monitored

from stopewatch.simulation.plant import Loss, simulate


def test_ingest_prints_the_alarm_that_it_raises_and_only_then(prefect_server, tmp_path, cli):
    plant, folder = simulate(11, steady=True, days=80, losses=[Loss(0.3, 50)]), tmp_path / "site"
    Monitored.made_from(folder, plant.csv(45)).retrain()
    rung = []
    for day in (70, 79):
        path = tmp_path / f"simulated-{day}.csv"
        path.write_bytes(plant.csv(day))
        rung.append(cli("ingest", path, "--site", folder)["alarms"])
    [alarm], again = rung
    assert (alarm["since"], again) == (str(plant.date_of(50).date()), [])
