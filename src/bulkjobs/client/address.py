"""Where a server is, and a connection to it on which a token is safe."""

import base64
from functools import cached_property
from http.client import HTTPConnection, HTTPSConnection
from ssl import PROTOCOL_TLS_CLIENT, SSLContext
from urllib.parse import quote, unquote, urlsplit

from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.urls import is_loopback

_CONNECT_SECONDS = 10


class Address:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip())
            self._host, self._port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            parts = urlsplit("")
        is_bare = not (parts.query or parts.fragment or parts.username or parts.password)
        if not (parts.scheme in ("http", "https") and is_bare and len(self._host.split()) == 1):
            raise invalid(
                "Write the server's URL as https://HOST, with any port and path after it."
            )
        self._is_secure = parts.scheme == "https"
        if not (self._is_secure or is_loopback(parts.geturl())):
            raise invalid(
                f"Plain HTTP would show your token to the network. Use https://{parts.netloc}."
            )
        self.path = quote(parts.path.rstrip("/"), safe="/%")
        self.url = f"{parts.scheme}://{parts.netloc.lower()}{self.path}"

    def connect(self) -> HTTPConnection:
        """Plain HTTP takes no proxy, which would see the token."""
        if self._is_secure:
            connection = self._secure()
        else:
            connection = HTTPConnection(self._host, self._port or 80, _CONNECT_SECONDS)
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        return connection

    def _secure(self) -> HTTPConnection:
        from urllib.request import getproxies, proxy_bypass

        host, port = self._host, self._port or 443
        if not (proxy := getproxies().get("https")) or proxy_bypass(f"{host}:{port}"):
            return HTTPSConnection(host, port, timeout=_CONNECT_SECONDS, context=self._tls)
        try:
            via = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            place = (via.hostname or "", via.port or 80)
        except ValueError:
            via = urlsplit("")
        if via.scheme != "http" or not via.hostname:
            raise invalid("Write HTTPS_PROXY as http://HOST:PORT, or unset it.")
        login = base64.b64encode(unquote(f"{via.username}:{via.password or ''}").encode()).decode()
        connection = HTTPSConnection(*place, timeout=_CONNECT_SECONDS, context=self._tls)
        headers = {"Proxy-Authorization": f"Basic {login}"} if via.username else {}
        connection.set_tunnel(host, port, headers)
        return connection

    @cached_property
    def _tls(self) -> SSLContext:
        import truststore  # the system's authorities, which is where a district puts its own

        return truststore.SSLContext(PROTOCOL_TLS_CLIENT)
