"""The `[web]` table of `site.toml`."""

from pydantic import Field

from stopewatch.domain.settings.section import Section


class Web(Section):
    """How people reach the web app."""

    hosts: tuple[str, ...] = Field(
        (),
        description="Further names that people type to reach the app, such as `fill.mine.example`. "
        "This machine's own name and addresses always work.",
    )
    https: bool = Field(
        False, description="Send the sign-in cookie over HTTPS only, behind a proxy that serves it."
    )
    session_hours: float = Field(
        12, gt=0, description="A sign-in ends after this long without a visit."
    )
