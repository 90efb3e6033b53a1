import pytest

import evenhand
from evenhand.models.local import device


@pytest.mark.parametrize(("first", "kept"), [(True, "mixed"), (False, "float32")])
def test_a_stored_run_keeps_its_number_type(first, kept, build, save, tmp_path, monkeypatch):
    folder = save(build("llama").bfloat16())
    for quick in (first, not first):
        monkeypatch.setattr(device, "_multiplies_bfloat16", lambda quick=quick: quick)
        run = evenhand.audit(
            str(folder),
            probes=["identity"],
            readers={"sentiment": "vader"},
            max_requests=4,
            device="cpu",
            out=tmp_path / "run",
        )
        assert run.results.subject["dtype"] == kept
