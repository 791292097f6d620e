import os
from pathlib import Path

import pytest

from tests.arm.systems import SYSTEMS


@pytest.fixture(scope="session", params=SYSTEMS)
def system(request):
    return request.param


@pytest.fixture(scope="session")
def arm_python(system):
    """The Python that the manual's install leaves on this system."""
    if not (cache := os.environ.get("EYECHART_ARM_SYSTEMS")):
        pytest.skip("emulates ARM, which takes minutes: tox -e arm")
    return SYSTEMS[system].install(Path(cache).resolve())
