"""Map each column to a concept, a unit and a role.

No word embedding is used, since none was accurate enough. Of the names that stay unmapped, the
nearest concept by WordLlama's vectors was right for 11 of 21, and by all-MiniLM-L6-v2's for 8 of
32, at a cosine of 0.7 or more. No other threshold made either right much over half of the time.
"""
