"""Where long work says what it is doing. The CLI shows the newest line on a terminal."""

import logging

progress = logging.getLogger("stopewatch.progress")
