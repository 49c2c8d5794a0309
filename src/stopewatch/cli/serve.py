"""`serve` and `alerts`."""

from contextlib import suppress
from pathlib import Path

import click

from stopewatch.cli.app import FILE, Reply, command, open_site

PORT = click.IntRange(0, 65535)


@command()
@click.option(
    "--host", default="127.0.0.1", help="0.0.0.0 lets other machines in, with an account."
)
@click.option("--port", type=PORT, default=8000, show_default=True, help="The web app's port.")
@click.option("--prefect-port", type=PORT, default=0, help="Prefect's port (default: any free).")
@click.option(
    "--certificate",
    type=FILE,
    envvar="STOPEWATCH_CERTIFICATE",
    help="Serve HTTPS with this PEM certificate, followed by any intermediate ones.",
)
@click.option(
    "--key",
    type=FILE,
    envvar="STOPEWATCH_KEY",
    help="The certificate's PEM key, if it is not in the same file.",
)
def serve(
    folder: Path,
    host: str,
    port: int,
    prefect_port: int,
    certificate: Path | None,
    key: Path | None,
) -> Reply:
    """Run the site: web app, drop folder, nightly schedule and Prefect server.

    In a folder with no site, it first opens set-up in the browser.
    """
    from stopewatch.service.serve import serve
    from stopewatch.service.tls import tls_files

    tls = tls_files(certificate, key)
    with suppress(KeyboardInterrupt):
        serve(folder, host=host, port=port, prefect_port=prefect_port, tls=tls)
    return Reply("Stopped.", {"stopped": True})


@command()
@click.option("--test", is_flag=True, help="Send a test message to every address.")
def alerts(folder: Path, test: bool) -> Reply:
    """Send the alerts that are waiting, and list those that could not be delivered."""
    from stopewatch.actions.operate import notify

    addresses, failures = notify.deliver_on_request(open_site(folder), test=test)
    lines = [f"Not delivered: {f['title']} ({f['address']} {f['problem']})" for f in failures]
    text = "\n".join(lines) or ("Every address took the test." if test else "No delivery failed.")
    return Reply(text, {"addresses": addresses, "failures": failures})
