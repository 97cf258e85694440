"""Views of what a search found: `terminal` for a console, and `html` for a page.

`evaluation` holds the result of `evaluate`, with its own page.

None is imported here, so that the command line never loads the page's plotting library.
"""
