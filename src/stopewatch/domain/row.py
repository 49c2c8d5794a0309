"""The plain form in which a record passes between the layers."""

from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]
