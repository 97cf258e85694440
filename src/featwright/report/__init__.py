"""Views of what a search found: `terminal` for a console, and `html` for a page.

Neither is imported here, so that the command line never loads the page's plotting library.
"""
