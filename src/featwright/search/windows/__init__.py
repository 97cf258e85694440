"""The windows that a search can try.

`survey` looks at the linked tables, and gives each its `rhythm`. From those, `seeds` lists the
windows to start from, and `moves` the neighbours of any one. `store` computes them as they are
asked for. The search itself is in `search/window_search.py`.
"""
