from importlib import metadata

import pytest

from evenhand.core.extras import has_extra


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("numpy>=2; extra == 'local'", True),
        ("numpy<1; extra == 'local'", False),
        ("evenhand-absent>=1; extra == 'local'", False),
        ("evenhand-absent>=1; extra == 'dev'", True),
    ],
)
def test_an_extra_needs_all_its_libraries_in_their_versions(monkeypatch, wanted, expected):
    monkeypatch.setattr(metadata, "requires", lambda _: ["scipy", wanted])
    assert has_extra.__wrapped__("local") is expected
