"""The server never looks up its own IP address, whatever the launch command and the request's Origin."""

import http.client
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.browser.driver import run_server

APP = str(Path(__file__).parents[2] / "app.py")
# The mocks of Streamlit's two lookups create a marker file, and every socket binds to the loopback interface.
MOCKED_LAUNCHER = """
import pkgutil, socket, sys
from streamlit import net_util

net_util.get_internal_ip = lambda: open("internal lookup", "w").close()
net_util.get_external_ip = lambda: open("external lookup", "w").close()
socket.socket.bind = lambda self, address, bind=socket.socket.bind: bind(self, ("127.0.0.1", address[1]))
pkgutil.resolve_name(sys.argv.pop(1))()
"""
COMMANDS = {
    "causalsim": ["causalsim.cli:main", "--address", "0.0.0.0", "--no-browser", "--port"],
    "streamlit": [
        "streamlit.web.cli:main",
        "run",
        APP,
        "--server.address=0.0.0.0",
        "--server.headless=1",
        "--server.port",
    ],
}


def get_handshake_status(port, host, origin):
    headers = {"Host": host, "Origin": f"http://{origin}", "Connection": "Upgrade", "Upgrade": "websocket"}
    headers |= {"Sec-WebSocket-Key": "A" * 22 + "==", "Sec-WebSocket-Version": "13"}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("GET", "/_stcore/stream", headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_foreign_origin_is_refused_without_an_ip_lookup(name, tmp_path):
    with run_server(tmp_path, [sys.executable, "-c", MOCKED_LAUNCHER, *COMMANDS[name]]) as address:
        port = urlsplit(address).port
        assert get_handshake_status(port, "class.test", "class.test") == 101
        assert get_handshake_status(port, "class.test", "elsewhere.test") == 403
    assert list(tmp_path.glob("* lookup")) == []
