"""Map each column to a concept, a unit and a role.

`columns` chooses among the matches of `by_name`, `by_description` and `by_values`. No word
embedding is used: for the names that these leave unmapped, the nearest concept by WordLlama's or
all-MiniLM-L6-v2's vectors is wrong about half of the time, or more.
"""
