"""Home: the main jobs as starting points, and the newest work."""

from studio.ui.page import Page, Tab, html, script


def build(page: Page) -> None:
    html('<div id="home" class="studio-stack"></div>')
    script("home")


TAB = Tab("home", "Home", "Start something", build)
