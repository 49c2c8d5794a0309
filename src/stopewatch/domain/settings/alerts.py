"""The `[alerts]` table of `site.toml`."""

from typing import Literal, TypeAlias

from pydantic import Field

from stopewatch.domain.settings.section import Section

NoticeKind: TypeAlias = Literal["alarm", "failure", "held", "promotion"]


class Alerts(Section):
    """What is sent to the addresses in `alert-urls.txt`, which are secrets and so are not here."""

    send: tuple[NoticeKind, ...] = Field(
        ("alarm", "failure", "held", "promotion"),
        description="Which of `alarm`, `failure`, `held` and `promotion` to send.",
    )
    timeout_seconds: float = Field(
        20, gt=0, le=300, description="How long one delivery may take before it counts as failed."
    )
