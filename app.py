"""The dashboard's entry point: page registration, navigation and the ASGI application."""

import sys

import streamlit as st
from starlette.middleware import Middleware

from causalsim import CausalSimError
from pages._ui import canvas, computation_cache, redirects, state, store, streamlit_compat, text

PAGE_TITLES = {
    "start": "Start",
    "model": "Model",
    "effects": "Effects",
    "spectra": "Spectra",
    "discovery": "Discovery",
    "benchmark_check": "Benchmark check",
    "sweep": "Sweep",
    "your_data": "Your data",
}


def main() -> None:
    logo = canvas.ASSETS_DIRECTORY / "logo.svg"
    # A Material icon, Streamlit's choice otherwise, would fetch a font from the web.
    st.set_page_config(page_title="causalsim", page_icon=logo, layout="wide", initial_sidebar_state=280)
    st.logo(logo)
    pages = [st.Page(state.get_page_path(name), title=title) for name, title in PAGE_TITLES.items()]
    page = st.navigation(pages, position="top")
    canvas.load_assets()
    state.start_run(page.title)
    try:
        page.run()
    except CausalSimError as error:
        text.render_alert(str(error))
    state.finish_run()
    computation_cache.start_compiling()


streamlit_compat.apply_patches()

# A page releases the GIL at each call into NumPy or a kernel, and under load would wait 5 ms to reacquire it.
sys.setswitchinterval(0.001)
app = st.App(main, middleware=[Middleware(redirects.RedirectMiddleware), Middleware(store.TokenCookieMiddleware)])
