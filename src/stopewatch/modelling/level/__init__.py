"""The plant's level: how far above or below the strength curve its fill runs, by cast date."""
