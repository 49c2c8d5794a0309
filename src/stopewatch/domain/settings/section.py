"""What every table of `site.toml` has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Refuses a mistyped key. Each field's description becomes its entry in the manual."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
