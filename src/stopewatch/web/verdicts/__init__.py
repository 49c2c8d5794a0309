"""Did the fill pass? Stopes, pours, failures and the month."""
