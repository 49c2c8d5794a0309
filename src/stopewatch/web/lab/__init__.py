"""The lab's pages: due breaks, entry, uploads and results."""
