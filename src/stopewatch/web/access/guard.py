"""What every request and response passes through: the Host check and protective headers."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stopewatch.web.server import Server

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
    "or create an account and add the name to `hosts` under [web] in site.toml."
)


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
        if scope["type"] == "http" and not self._admits(Headers(scope=scope)):
            app = PlainTextResponse(UNKNOWN_HOST, 400)
        await app(scope, receive, send_with_headers)

    def _admits(self, headers: Headers) -> bool:
        proxied = "x-forwarded-for" in headers or "forwarded" in headers
        return self.server.answers_to(_host_name(headers.get("host", "").lower()), proxied=proxied)


def _host_name(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdecimal() else host).strip("[]")
