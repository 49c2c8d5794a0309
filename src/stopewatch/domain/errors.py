"""The one kind of error that a user is meant to read."""


class StopewatchError(Exception):
    """A refusal whose message says where, what, and what to do."""

    @property
    def details(self) -> dict[str, object]:
        """What a program gets beside the message."""
        return {}
