import pytest

from featsift.distributed.cluster import connect


@pytest.fixture(scope="package")
def client():
    """Two worker processes on loopback, started once. Other tests must not find it active."""
    with connect("local", n_workers=2) as client:
        yield client
