from tests.support.browser import browse, chromium, page

__all__ = ["browse", "chromium", "page"]
