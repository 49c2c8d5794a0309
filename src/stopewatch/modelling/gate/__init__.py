"""Whether a new model replaces the champion."""
