"""The `[web]` table of `site.toml`."""

from pydantic import Field

from stopewatch.domain.settings.section import Section


class Web(Section):
    """How people reach the web app."""

    hosts: tuple[str, ...] = Field(
        (),
        description="Further names that people type to reach the app, such as `fill.mine.example`. "
        "This machine's own name and addresses always work. The site must have an account.",
    )
    https: bool = Field(
        False,
        description="A proxy serves the app over HTTPS, so send the sign-in cookie that way only. "
        "The site must have an account. Restart `serve` after changing this.",
    )
    session_hours: float = Field(
        12, gt=0, description="A sign-in ends after this long without a visit."
    )
