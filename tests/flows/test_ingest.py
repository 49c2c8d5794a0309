"""The ingest flow gets past a file that it cannot take in."""

from support.operations import batch, empty_site, stored

from stopewatch.actions.ingest import intake, set_aside


def test_a_file_that_exhausts_memory_holds_up_no_other_and_can_be_retried(
    prefect_server, cli, tmp_path, monkeypatch
):
    from stopewatch.flows.ingest import ingest

    site, (large, in_large), (small, in_small) = empty_site(tmp_path), batch(0, 2), batch(2, 3)
    for content, name in [(large, "large.csv"), (small, "small.csv")]:
        intake.receive(site, content, name, who="Lee", channel="upload")

    def read(settings, content, *arguments, really=intake.read, **options):
        if content == large:
            raise MemoryError
        return really(settings, content, *arguments, **options)

    with monkeypatch.context() as short_of_memory:
        short_of_memory.setattr(intake, "read", read)
        assert list(ingest(str(site.root), then_monitor=False).refused) == [1]
    assert stored(site) == in_small

    cli("retry-file", 1, "--reason", "More memory", "--site", site.root)
    assert (stored(site), set_aside.waiting(site)) == (in_small + in_large, [])
