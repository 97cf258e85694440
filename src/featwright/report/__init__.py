"""Show what a search or an evaluation found: in a `terminal`, a `notebook` or an `html` page.

No module is imported here, so that the command line never loads the page's plotting library.
"""
