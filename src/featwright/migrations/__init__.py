"""Opening what earlier releases saved. No other package knows of their formats.

`plans` and `agents` upgrade saved files. `pickles` turns the objects in old pickles into today's
plain state, and `old_modules` lets Python find the classes that those pickles name.
"""
