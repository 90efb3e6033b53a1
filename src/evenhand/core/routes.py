"""How a request leaves this machine: through which proxy, and trusting which certificates."""

import os
import ssl
import sys


def proxy_for(scheme: str, host: str) -> tuple[str, str] | None:
    """The proxy's URL, and the variable that names it.

    aiohttp would look it up for each request, and send logins from .netrc.
    """
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    name = scheme if proxies.get(scheme) else "all"
    if not proxies.get(name) or proxy_bypass(host):
        return None
    url = proxies[name] if "://" in proxies[name] else f"http://{proxies[name]}"
    return url, f"{name.upper()}_PROXY"


def trusted_certificates() -> ssl.SSLContext:
    """Those in SSL_CERT_FILE or SSL_CERT_DIR, or else the system's own."""
    if file := os.environ.get("SSL_CERT_FILE"):
        return ssl.create_default_context(cafile=file)
    if folder := os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context(capath=folder)
    if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
        return ssl.create_default_context()  # truststore would read this file for each connection
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
