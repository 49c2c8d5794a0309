"""A small simulated site, driven through the command line as its users would."""

from support.operations import configure

from stopewatch.simulation.plant import simulate

CURVE_ONLY = {"recipes": ["curve"]}


class Plant:
    def __init__(self, cli, folder, training=CURVE_ONLY):
        self.cli, self.folder, self.simulated = cli, folder, simulate(3, steady=True, days=70)
        if not (folder / "site.toml").exists():
            self("init", "--from", self.workbook(40), "--simulated")
            configure(folder, training=training)

    def __call__(self, *arguments, exits=0):
        return self.cli(*arguments, "--site", self.folder, exits=exits)

    def workbook(self, day):
        path = self.folder.with_name(f"simulated-{day}.csv")
        path.write_bytes(self.simulated.csv(day))
        return path
