"""Commands that describe the program itself: its reference page and shell completion."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from stopewatch.cli.app import Reply, app, command


@command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(folder: Path, shell: str) -> Reply:
    """Print a completion script. In ~/.bashrc: eval "$(stopewatch completion bash)"."""
    completer = get_completion_class(shell)
    assert completer is not None
    script = completer(app, {}, "stopewatch", "_STOPEWATCH_COMPLETE").source()
    return Reply(script, {"script": script})


@command()
def reference(folder: Path) -> Reply:
    """Print every command, setting and column as Markdown."""
    text = "\n".join(
        [
            "# Reference\n\nGenerated from the code by `make reference`.",
            *_commands(),
            *_settings(),
            *_columns(),
        ]
    )
    return Reply(text, {"markdown": text})


def _commands() -> Iterator[str]:
    yield (
        "\n## Commands\n\nEach takes `--site DIR` (default: the current folder) and `--json` (one "
        "JSON object on standard output, logs on standard error). Exit status: 0 done, held rows "
        "and alarms included; 1 refused or failed; 2 wrong usage."
    )
    for name, entry in sorted(app.commands.items()):
        context = click.Context(entry, info_name=name)
        usage = [piece for piece in entry.collect_usage_pieces(context) if piece != "[OPTIONS]"]
        yield f"\n### `{' '.join([name, *usage])}`\n\n{_one_line(entry.help or '')}"
        records = [
            option.get_help_record(context)
            for option in entry.params
            if isinstance(option, click.Option) and option.name not in ("folder", "as_json")
        ]
        if rows := [(f"`{record[0]}`", record[1]) for record in records if record]:
            yield _table(("Option", "Meaning"), rows)


def _settings() -> Iterator[str]:
    from pydantic import BaseModel
    from pydantic_core import to_json

    from stopewatch.domain.settings import Settings
    from stopewatch.domain.settings.columns import Column

    yield "\n## Settings\n\nThe tables and keys of `site.toml`. A mistyped key is refused by name."
    for name, table in Settings.model_fields.items():
        section: type[BaseModel] = Column if name == "columns" else type(table.default)
        title = "columns.NAME" if name == "columns" else name
        yield f"\n### `[{title}]`\n\n{_one_line(section.__doc__ or '')}"
        rows = []
        for key, setting in section.model_fields.items():
            default = setting.get_default(call_default_factory=True)
            shown = "" if default is None else f"`{to_json(default).decode()}`"
            rows.append((f"`{key}`", shown, setting.description or ""))
        yield _table(("Key", "Default", "Meaning"), rows)


def _columns() -> Iterator[str]:
    from stopewatch.domain.vocabulary import FIELDS

    def span(low: float | None, high: float | None) -> str:
        ends = (("from", low), ("to", high))
        return " ".join(f"{word} {end:,.10g}" for word, end in ends if end is not None)

    yield (
        "\n## Columns\n\nA value outside the possible range is held; one outside the usual range "
        "earns a warning. `_pct` always means 0 to 100."
    )
    yield _table(
        ("Name", "Meaning", "Model input", "Possible", "Usual"),
        [
            (
                f"`{f.name}`",
                f.title,
                "yes" * f.is_input,
                span(f.low, f.high),
                span(f.usual_low, f.usual_high),
            )
            for f in FIELDS.values()
        ],
    )


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    cells = ([_one_line(cell).replace("|", "\\|") for cell in line] for line in lines)
    return "\n" + "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _one_line(text: str) -> str:
    return " ".join(text.replace("\b", "").split())
