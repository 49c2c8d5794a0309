"""What every request and response passes through: the Host check and protective headers."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stopewatch.web.server import Server, is_loopback

# A route may set its own. Pages hold no script at all.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
UNKNOWN_HOST = (
    "Stopewatch does not answer to this name. Use the address that `stopewatch serve` printed, "
    "or add the name to `hosts` under [web] in site.toml."
)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip")


class Guard:
    def __init__(self, app: ASGIApp, server: Server) -> None:
        self.app = app
        self.server = server

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self.app
        if scope["type"] == "http":
            if not self.server.answers_to(_host_name(Headers(scope=scope).get("host", ""))):
                app = PlainTextResponse(UNKNOWN_HOST, 400)
            elif refusal := self.server.missing_account(proxied=_shows_a_proxy(scope)):
                app = PlainTextResponse(refusal, 403)
        await app(scope, receive, send_with_headers)


def _shows_a_proxy(scope: Scope) -> bool:
    """Look for the traces of a proxy that nobody declared in site.toml."""
    headers = Headers(scope=scope)
    # A form carries the address that its browser used, which a proxy passes on unchanged.
    _, _, origin = headers.get("origin", "").partition("://")
    return (
        any(name in headers for name in _PROXY_HEADERS)
        or (bool(origin) and not is_loopback(_host_name(origin)))
        # No browser speaks this, but nginx does unless told otherwise.
        or scope["http_version"] == "1.0"
    )


def _host_name(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdecimal() else host).strip("[]").lower()
