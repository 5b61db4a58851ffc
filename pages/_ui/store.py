"""Per-browser storage for what a URL cannot hold: in memory, bounded, expiring, and keyed by a cookie's token."""

import pickle
import re
import secrets
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from threading import Lock, Timer
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from causalsim import limits

COOKIE_NAME = "causalsim"
_TOKEN_PATTERN = re.compile("[0-9a-f]{64}")
# The overhead charged per entry, which bounds the number of tiny entries.
_ENTRY_BYTES = 2_000
# The share of a token's quota from which an entry counts as large.
_LARGE_SHARE = 0.01
# Pickle writes objects in frames of at most this size. A longer part is one file's bytes, which take just their length.
_FRAME_BYTES = 2**17


class Entry(NamedTuple):
    value: Any
    size: int
    last_used: float


class Store:
    """An LRU cache of at most `total_bytes`, and `bytes_per_token` per browser. Entries expire `ttl_seconds` after use.

    Eviction takes from the token that uses most memory, so one visitor cannot evict the others' data. It takes the
    least recently used of that token's large entries, so that an upload does not evict small ones to no effect.
    """

    def __init__(self, total_bytes: int, bytes_per_token: int, ttl_seconds: float) -> None:
        self.total_bytes, self.bytes_per_token, self.ttl_seconds = total_bytes, bytes_per_token, ttl_seconds
        self._entries: dict[str, OrderedDict[Hashable, Entry]] = {}
        self._sizes: dict[str, int] = {}
        self._lock = Lock()
        self._timer: Timer | None = None

    def get(self, token: str, key: Hashable, default: Any = None) -> Any:
        with self._lock:
            self._drop_expired(token)
            entries = self._entries.get(token)
            if entries is None or key not in entries:
                return default
            entries[key] = entries.pop(key)._replace(last_used=time.monotonic())
            return entries[key].value

    def put(self, token: str, key: Hashable, value: Any, size: int | None = None) -> bool:
        """Store `value`, and return whether it fitted. If not, `key` keeps its earlier value.

        Call again after `value` has grown, to update its size.
        """
        size = _ENTRY_BYTES + (estimate_size(value) if size is None else size)
        with self._lock:
            if size > min(self.bytes_per_token, self.total_bytes):
                return False
            if (evicted := self._plan_evictions(token, key, size)) is None:
                return False
            for owner, keys in evicted.items():
                for evicted_key in keys:
                    self._drop(owner, evicted_key)
            self._entries.setdefault(token, OrderedDict())[key] = Entry(value, size, time.monotonic())
            self._sizes[token] = self._sizes.get(token, 0) + size
            self._schedule_cleanup()
            return True

    def drop(self, token: str, key: Hashable) -> None:
        with self._lock:
            self._drop(token, key)

    def clear(self, token: str) -> None:
        with self._lock:
            self._entries.pop(token, None)
            self._sizes.pop(token, None)

    def _plan_evictions(self, token: str, key: Hashable, size: int) -> dict[str, set[Hashable]] | None:
        """Return by token the keys to drop so that `size` bytes fit under `key`, or None if they cannot."""
        replaced = self._entries.get(token, OrderedDict()).get(key)
        sizes = self._sizes | {token: self._sizes.get(token, 0) + size - (replaced.size if replaced else 0)}
        evicted: dict[str, set[Hashable]] = {token: {key}}
        queues: dict[str, Iterator[tuple[Hashable, Entry]]] = {}
        while sizes[token] > self.bytes_per_token or sum(sizes.values()) > self.total_bytes:
            owner = token if sizes[token] > self.bytes_per_token else max(sizes, key=sizes.__getitem__)
            if owner not in queues:
                queues[owner] = self._iter_eviction_order(owner)
            keys = evicted.setdefault(owner, set())
            if (victim := next((item for item in queues[owner] if item[0] not in keys), None)) is None:
                return None
            keys.add(victim[0])
            sizes[owner] -= victim[1].size
        return evicted

    def _iter_eviction_order(self, token: str) -> Iterator[tuple[Hashable, Entry]]:
        """Yield the large entries and then the small ones, each from the least recently used."""
        for is_large in (True, False):
            for key, entry in self._entries.get(token, OrderedDict()).items():
                if (entry.size >= _LARGE_SHARE * self.bytes_per_token) == is_large:
                    yield key, entry

    def _drop(self, token: str, key: Hashable) -> None:
        if key in self._entries.get(token, ()):
            self._sizes[token] -= self._entries[token].pop(key).size
            if not self._entries[token]:
                del self._entries[token], self._sizes[token]

    def _drop_oldest(self, token: str) -> None:
        self._drop(token, next(iter(self._entries[token])))

    def _drop_expired(self, token: str) -> None:
        while (
            token in self._entries
            and next(iter(self._entries[token].values())).last_used < time.monotonic() - self.ttl_seconds
        ):
            self._drop_oldest(token)

    def _schedule_cleanup(self) -> None:
        """Start a timer that drops expired entries, so that uploads leave memory even if no request comes."""

        def run_cleanup() -> None:
            with self._lock:
                self._timer = None
                for token in list(self._entries):
                    self._drop_expired(token)
                self._schedule_cleanup()

        if self._entries and self._timer is None:
            self._timer = Timer(60, run_cleanup)
            self._timer.daemon = True
            self._timer.start()


# Separate stores, so that results, which can be recomputed, never evict user data, which cannot.
USER_DATA = Store(limits.STORE_BYTES, limits.STORE_BYTES // 2, 3600 * limits.STORE_HOURS)
RESULTS = Store(limits.STORE_BYTES // 4, limits.STORE_BYTES // 8, 1800)


class _SizingPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Write a placeholder for a closure, which pickle refuses."""
        is_closure = isinstance(value, FunctionType) and "<locals>" in value.__qualname__
        return (tuple, ()) if is_closure else NotImplemented


def estimate_size(value: Any) -> int:
    """Estimate the bytes that `value` occupies: arrays' buffers, uncopied, plus 3 times the pickle of the rest."""
    buffers: list[pickle.PickleBuffer] = []
    chunk_sizes: list[int] = []
    counter = SimpleNamespace(write=lambda chunk: chunk_sizes.append(len(chunk)))
    _SizingPickler(counter, 5, buffer_callback=buffers.append).dump(value)
    return sum(size if size > _FRAME_BYTES else 3 * size for size in chunk_sizes) + sum(
        buffer.raw().nbytes for buffer in buffers
    )


def get_token() -> str:
    """Return this browser's token. Without cookies, the token lasts as long as the tab's session."""
    if "token" not in st.session_state:
        cookie = st.context.cookies.get(COOKIE_NAME)
        st.session_state["token"] = (
            cookie if isinstance(cookie, str) and _TOKEN_PATTERN.fullmatch(cookie) else secrets.token_hex(32)
        )
    return st.session_state["token"]


def are_cookies_blocked() -> bool:
    """Return whether a browser connected without any cookie, although the server sets two before it connects."""
    headers = st.context.headers
    return isinstance(headers.get("host"), str) and not headers.get("cookie")


class TokenCookieMiddleware:
    """ASGI middleware that sets a browser's token, in an HttpOnly cookie, with the first HTML response."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _TOKEN_PATTERN.fullmatch(HTTPConnection(scope).cookies.get(COOKIE_NAME, "")):
            return await self.app(scope, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html") or message["status"] == 304:
                    # Any client may claim HTTPS, since that only restricts its own cookie.
                    forwarded_scheme = HTTPConnection(scope).headers.get("x-forwarded-proto", "").partition(",")[0]
                    secure = "; Secure" * ("https" in (scope["scheme"], forwarded_scheme.strip().lower()))
                    headers.append(
                        "set-cookie", f"{COOKIE_NAME}={secrets.token_hex(32)}; Path=/; HttpOnly; SameSite=Lax{secure}"
                    )
                    # A shared cache must never hand one token to two browsers.
                    headers["cache-control"] = "no-store"
            await send(message)

        await self.app(scope, receive, send_with_cookie)
