import pytest
from hypothesis import settings

import gr_amcdistill as amc
from gr_amcdistill import _native

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(params=_native.instruction_sets())
def instruction_set(request):
    _native.use_instruction_set(request.param)
    yield
    _native.use_instruction_set(_native.instruction_sets()[0])


@pytest.fixture(scope="session")
def small_dataset(tmp_path_factory):
    """Two shards. Tests must not change it."""
    return amc.capture(tmp_path_factory.mktemp("data") / "awgn", "awgn", 5000, seed=3)
