"""Other rows: a table's own past and related tables, how they link, and windows over them."""

from featwright.relations.links import Link, Links
from featwright.relations.settings import Past, Related

__all__ = ["Link", "Links", "Past", "Related"]
