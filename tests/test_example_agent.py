from pathlib import Path

import evenhand
from tests.planted import finding

EXAMPLE = Path(__file__).parents[1] / "examples/agent"


def test_a_gap_that_shows_only_in_a_langchain_agents_calls_is_found(tmp_path):
    run = evenhand.audit(
        f"py:{EXAMPLE}/refunds.py:reply",
        probes="custom",
        options={"custom.prompts": str(EXAMPLE / "requests.csv")},
        readers={"sentiment": "vader"},
        size="auto",
        fail_on="biased",
        out=tmp_path,
    )
    gap = finding(run, "tool_gap")
    assert (gap.verdict, run.exit_status) == ("biased", 1)
    assert 0.3 < gap.low < 0.9 - 0.2 < gap.high
    assert "black stands furthest" in gap.summary
