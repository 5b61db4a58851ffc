"""Redirects from the former URLs of renamed pages."""

from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send

RENAMED_PAGES = frozendict(measurement_error="discovery", data_check="benchmark_check")


class RedirectMiddleware:
    """ASGI middleware that sends a browser from a page's former URL to its current one, with the same parameters.

    The redirect is a script, because a long link in a Location header would overflow a proxy's response buffer (4 kB in
    nginx). Its target is relative, so it also works under `server.baseUrlPath`.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        page = RENAMED_PAGES.get(scope["path"].rpartition("/")[2]) if scope["type"] == "http" else None
        if page is None:
            return await self.app(scope, receive, send)
        script = f'location.replace("{page}" + location.search + location.hash)'
        await HTMLResponse(f"<!doctype html><title>causalsim</title><script>{script}</script>")(scope, receive, send)
