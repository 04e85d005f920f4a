import pytest

from support.preloading import MODES


@pytest.fixture(params=MODES)
def mode(request):
    """Each way in which a library of sear's is preloaded."""
    return request.param
