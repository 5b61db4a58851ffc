"""The manual's nginx site, in front of a real server."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import causalsim as cs
from causalsim import limits
from pages._ui import store
from tests.browser.driver import Visitor, find_free_port, wait_for_port


@pytest.fixture
def proxy(server, tmp_path, request):
    """Run the site, with the further directives that an indirect parameter gives."""
    if not (nginx := shutil.which("nginx")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed.")
    manual, port = (Path(__file__).parents[2] / "docs/serving.md").read_text("utf-8"), find_free_port()
    (site,) = re.findall(r"```nginx\n(.*?)```", manual, re.DOTALL)
    site = site.replace("listen 443 ssl;", f"listen 127.0.0.1:{port} ssl; {getattr(request, 'param', '')}")
    site = site.replace(":8501", f":{urlsplit(server).port}").replace("/etc/ssl/causalsim", str(tmp_path))
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=class.localhost -keyout key.pem -out certificate.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    temp_directives = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    settings = (
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {temp_directives} {site} }}"
    )
    (tmp_path / "nginx.conf").write_text(settings)
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for_port(port, process)
            # Chromium takes this name for loopback. Streamlit would trust plain localhost whatever the Host.
            yield f"https://class.localhost:{port}"
        finally:
            process.kill()


def test_a_secure_cookie_a_long_link_a_click_and_a_large_upload(browser, proxy):
    scenario = cs.Scenario(blocks=3, seed=8)
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(f"{proxy}/model?s={scenario.to_link()}&padding=".ljust(limits.LINK_CHARACTERS + 100, "x"))
        expect(page.locator(".cs-lead").first).to_be_visible()
        visitor = Visitor(page).wait_until_idle().click("B1")
        assert (visitor.get_scenario().seed, visitor.get_scenario().hidden) == (8, ("B1",))
        assert [cookie["secure"] for cookie in context.cookies() if cookie["name"] == store.COOKIE_NAME] == [True]

        data = cs.Model.from_dag(cs.Graph.parse("A --> B <-- C")).sample(90_000).to_csv(index=False).encode()
        assert len(data) > 5_000_000
        visitor.navigate_to("Your data").upload("t.csv", data)
        expect(visitor.lead).to_contain_text("90,000 rows of 3 columns")
        expect(page.get_by_text("blocks cookies")).to_have_count(0)


@pytest.mark.parametrize("proxy", ["proxy_hide_header Set-Cookie;"], indirect=True)
def test_a_browser_without_cookies_is_told_why_uploads_fail(browser, proxy):
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(f"{proxy}/model?task=Files")
        expect(page.get_by_role("alert")).to_contain_text("This browser blocks cookies, so uploads will fail")
