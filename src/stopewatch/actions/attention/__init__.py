"""The one list of what needs attention, for the overview, `status` and the API.

To add an item, yield a `Concern` from the module of its subject. `status` runs all of them, so
they import no heavy library, and each opens the warehouse briefly for itself.
"""

from stopewatch.actions.attention import fill, lab, model, service, verdicts
from stopewatch.actions.attention.concern import Concern
from stopewatch.domain.site import Site

__all__ = ["Concern", "needs_attention"]

_SUBJECTS = (verdicts.concerns, fill.concerns, lab.concerns, model.concerns, service.concerns)


def needs_attention(site: Site) -> list[Concern]:
    """Return what needs action, and then what needs a look."""
    found = [concern for subject in _SUBJECTS for concern in subject(site)]
    return sorted(found, key=lambda concern: concern.tone != "alarm")
