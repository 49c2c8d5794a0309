"""The clock, files, locks and progress line of the machine that runs the site."""
