"""The `[validation]` table of `site.toml`."""

from pydantic import Field

from stopewatch.domain.samples import Combine
from stopewatch.domain.settings.section import Section


class Validation(Section):
    """What is held, what earns a warning, and how specimens combine."""

    combine: Combine = Field(
        "mean", description="How the specimens of one sample and age make one test."
    )
