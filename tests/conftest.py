import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of certified and published data sets, which are not ours to distribute."""
    folder = os.environ.get("RIDGEWALK_REFERENCE_DATA")
    if not folder:
        pytest.skip("RIDGEWALK_REFERENCE_DATA is not set")
    return Path(folder).resolve()
