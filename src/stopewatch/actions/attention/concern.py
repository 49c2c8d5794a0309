"""One thing that needs attention."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Concern:
    # An alarm needs action now, and a watch needs a look.
    tone: Literal["alarm", "watch"]
    title: str
    detail: str = ""
    # The page on which it is dealt with, and the words on the link to that page.
    address: str = ""
    action: str = ""
    # The command that does the same.
    command: str = ""

    @property
    def sentence(self) -> str:
        return f"{self.title}. {self.detail}".strip()
