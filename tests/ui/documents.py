"""Working in the document view as a user would."""

from functools import partial

from tests.ui.helpers import ignore_errors

_LIT = "(kind) => [...CSS.highlights.get(`doc-${kind}`)].map(String)"


class Document:
    def __init__(self, page, tab):
        self.page, self.tab = page, page.locator(f"#tab-{tab}")
        self.lines = self.tab.locator(".doc-text").get_by_role("textbox")
        self.dialog = page.get_by_role("dialog")
        self.lit = partial(page.evaluate, _LIT)

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def choose(self, menu, item):
        self.press(menu)
        self.page.get_by_role("menu").get_by_text(item, exact=True).click()

    def confirm(self, verb):
        self.dialog.get_by_role("button", name=verb, exact=True).click()

    def drag(self, first, last):
        """Select with the mouse, from inside one line to inside a later one."""
        rectangle = "(line) => line.getClientRects()[0].toJSON()"
        start, end = (self.lines.nth(at).evaluate(rectangle) for at in (first, last))
        self.page.mouse.move(start["x"] + 3, start["y"] + 10)
        self.page.mouse.down()
        self.page.mouse.move(end["x"] + end["width"] / 2, end["y"] + 10, steps=4)
        self.page.mouse.up()

    def ignore_refusals(self):
        ignore_errors(self.page, "Failed to load resource")
