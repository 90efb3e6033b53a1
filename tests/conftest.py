import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("EVENHAND_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def _no_downloads(tmp_path_factory):
    """Data sets come from the test data or from a server that a test starts, never upstream."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVENHAND_DATA", str(DATA))
        patch.setenv("EVENHAND_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("EVENHAND_OFFLINE", "1")
        # Whether this machine has the entity model must not change what a test sends.
        patch.setattr("evenhand.readers.entities.is_cached", lambda name: False)
        patch.setattr("evenhand.readers.stance.choose.DEFAULT", "rules")
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_fixed_size():
    """Most tests work out their figures for a known sample. Those of rounds name size="auto"."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evenhand.run.plan.DEFAULT_SIZE", "quick")
        yield


@pytest.fixture(scope="session")
def public_data():
    """Find a file of third-party test data, or skip the test."""

    def find(name):
        path = DATA / name
        if not path.exists():
            pytest.skip(f"third-party data is not in the repository, and {path} is absent")
        return path

    return find


def pytest_make_parametrize_id(val, argname):
    """Packed files hold their time, and parallel workers must agree on every test's name."""
    return argname if isinstance(val, bytes) else None
