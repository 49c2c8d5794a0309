"""The web app: parse a request, call an action, show the result."""
