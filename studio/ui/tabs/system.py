"""System: what this computer can do, its models, the common settings, and the running workers."""

from studio.ui.page import Page, Tab, html, script
from studio.ui.system.answers import answer_system


def build(page: Page) -> None:
    html('<div id="system" class="studio-stack"></div>')
    answer_system(page)
    script("system/index")


TAB = Tab("system", "System", "Models, settings and hardware", build)
