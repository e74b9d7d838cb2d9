"""Dropping files on the page, and a network that is slow or fails, in any browser."""

import re

DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def drop(page, *files):
    """Each is a name and a text."""
    page.evaluate(DROP, [list(file) for file in files])


class Held:
    """Holds back the page's requests for URLs that match, until it is told what becomes of them."""

    def __init__(self, page, pattern, method=None):
        self.page, self.routes, self.is_holding = page, [], True

        def hold(route):
            if self.is_holding and method in (None, route.request.method):
                self.routes.append(route)
            else:
                route.fallback()

        page.route(re.compile(pattern), hold)

    def wait(self):
        for _ in range(750):
            if self.routes:
                return self
            self.page.wait_for_timeout(20)
        raise AssertionError("no such request was made")

    def release(self):
        self._end(lambda route: route.continue_())

    def cut_off(self):
        self._end(lambda route: route.abort())

    def fail(self, status):
        self._end(lambda route: route.fulfill(status=status, body="<h1>From a proxy</h1>"))

    def _end(self, end):
        self.wait().is_holding = False
        for route in self.routes:
            end(route)
