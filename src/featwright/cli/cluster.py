"""--scheduler"""

from collections.abc import Iterator
from contextlib import contextmanager

from featwright.errors import InputError, import_extra

_CONNECT_SECONDS = 10


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to a Dask cluster, if there is one."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield
