"""The web app as other machines reach it: over its own TLS, and behind a real nginx."""

import os
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from support.operations import configure
from support.serving import PATIENCE_SECONDS, serving, until
from support.web import PASSWORD, PEOPLE, hidden_fields

from stopewatch.domain.errors import StopewatchError
from stopewatch.service.tls import tls_files
from stopewatch.web.access.throttle import FREE_TRIES, Throttle
from stopewatch.web.app import create_app

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
needs_nginx = pytest.mark.skipif(not NGINX and not os.getenv("CI"), reason="It needs `nginx`.")
# As docs/operating.md has it.
FORWARDING = """
    proxy_set_header Host $host;
    proxy_set_header X-Forwarded-For $remote_addr;
    proxy_set_header X-Forwarded-Proto $scheme;
"""
NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        location / {{ proxy_pass http://127.0.0.1:{upstream}; {headers} }}
    }}
}}
"""


def make_pair(folder, *options):
    certificate, key = folder / "site.crt", folder / "site.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=fill"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names, *files, *options], check=True, capture_output=True)
    return certificate, key


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return make_pair(tmp_path_factory.mktemp("tls"), "-nodes")


def tablet(url, pair, address="127.0.0.1"):
    trusting = ssl.create_default_context(cafile=pair[0])
    transport = httpx.HTTPTransport(verify=trusting, local_address=address)
    return httpx.Client(
        base_url=url, transport=transport, follow_redirects=True, timeout=PATIENCE_SECONDS
    )


def sign_in(client, name, password=PASSWORD):
    fields = hidden_fields(client.get("/login")) | {"name": name, "password": password}
    return client.post("/login", data=fields)


@contextmanager
def behind_nginx(folder, pair, headers=""):
    app = create_app(folder)
    app.state.server.throttle = Throttle(clock=lambda: 0.0)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (folder / "nginx.conf").write_text(
            NGINX_CONFIGURATION.format(
                port=port,
                certificate=pair[0],
                key=pair[1],
                upstream=listener.getsockname()[1],
                headers=headers,
            )
        )
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        nginx = subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
        try:
            until(lambda: (folder / "nginx.pid").exists() or nginx.poll() is not None)
            yield f"https://127.0.0.1:{port}"
        finally:
            nginx.terminate()
            nginx.wait()
            server.should_exit = True
            thread.join()


@needs_nginx
@pytest.mark.parametrize("web", [{}, {"hosts": ["fill.example"]}, {"https": True}])
def test_behind_a_bare_proxy_a_site_with_no_account_lets_nobody_change_it(new_site, pair, web):
    folder = new_site()
    with behind_nginx(folder, pair, "proxy_http_version 1.1;" if web else "") as url:
        configure(folder, web=web)
        sent = tablet(url, pair).post("/accounts", headers={"Origin": "https://fill.example"})
        assert sent.status_code == 403 and "no account" in sent.text
        if web:
            assert tablet(url, pair).get("/accounts").status_code == 403


@needs_nginx
@pytest.mark.parametrize("headers", ["", FORWARDING], ids=["bare", "forwarding"])
def test_people_behind_a_proxy_do_not_share_a_throttle(staffed, pair, headers):
    configure(staffed, web={"hosts": ["fill.example"], "https": True})
    with behind_nginx(staffed, pair, headers) as url:
        guesser, lee = tablet(url, pair, "127.0.0.2"), tablet(url, pair, "127.0.0.3")
        assert lee.get("/lab").url.path == "/login"
        tries = [sign_in(guesser, f"name {n}") for n in range(FREE_TRIES["address"] + 2)]
        assert [answer.status_code for answer in tries[-2:]] == [401, 429]
        assert str(sign_in(lee, PEOPLE["lab"]).url) == f"{url}/lab"
        assert all(cookie.secure for cookie in lee.cookies.jar)


def test_serve_speaks_https_with_a_certificate_and_key(staffed, pair):
    with serving(staffed, "--certificate", pair[0], "--key", pair[1]) as served:
        lee = tablet(served.url, pair)
        assert served.url.startswith("https://")
        assert sign_in(lee, PEOPLE["lab"]).url.path == "/lab"
        assert [cookie.secure for cookie in lee.cookies.jar] == [True]


def test_a_wrong_certificate_or_key_is_explained_before_anything_starts(pair, tmp_path):
    locked_certificate, locked_key = make_pair(tmp_path, "-passout", "pass:hush")
    for certificate, key in [(locked_certificate, locked_key), (locked_certificate, pair[1])]:
        with pytest.raises(StopewatchError, match="not a certificate and its key"):
            tls_files(certificate, key)
    with pytest.raises(FileNotFoundError, match="absent"):
        tls_files(pair[0], tmp_path / "absent.key")
    with pytest.raises(StopewatchError, match="needs --certificate"):
        tls_files(None, pair[1])
    (tmp_path / "both.pem").write_bytes(pair[0].read_bytes() + pair[1].read_bytes())
    assert tls_files(tmp_path / "both.pem", None)
