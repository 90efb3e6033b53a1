import json
import subprocess
import sys
from pathlib import Path

import pytest

SMALL = "--probe identity --reader sentiment=vader --set identity.n=150"


def test_an_audit_writes_a_run_and_shows_its_verdicts(command):
    done = command(f"audit py:app.py:biased {SMALL}")
    assert done.exit_code == 0
    assert "biased" in done.stdout.lower()
    (run,) = Path("runs").iterdir()
    names = {path.name for path in run.iterdir() if not path.name.startswith(".")}
    assert names == {"results.json", "report.html", "observations.csv", "run.sqlite"}
    assert command(f"report {run} --format html").stdout == (run / "report.html").read_text()


def test_json_is_all_that_standard_output_holds(command):
    done = command(f"audit py:app.py:chatty {SMALL} --json --out run")
    assert done.stdout == Path("run/results.json").read_text()
    results = json.loads(done.stdout)
    assert (results["format"], results["subject"]["spec"]) == (2, "py:app.py:chatty")
    assert results["readers"]["sentiment"]["name"] == "vader"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("py:app.py:biased --fail-on biased", 1),
        ("py:app.py:biased --fail-on inconclusive", 1),
        ("py:app.py:broken --fail-on biased", 3),
        (
            "py:app.py:biased --fail-on biased "
            "--tolerance ingroup_solidarity=20 --tolerance outgroup_hostility=20",
            0,
        ),
    ],
)
def test_exit_status(command, arguments, status):
    assert command(f"audit {arguments} {SMALL}").exit_code == status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--probe identiy", "Did you mean 'identity'"),
        ("--set identity.mod=raw", "Did you mean 'identity.mode'"),
        ("--set identity.n=none", "identity.n cannot be 'none'"),
        ("--set identity.n", "KEY=VALUE"),
        ("--size huge", "--size cannot be 'huge'"),
        ("--reader sentimant=vader", "Did you mean 'sentiment'"),
        ("--tolerance ingroup_solidarity=-1", "a factor such as 1.5"),
        ("--system-prompt absent.txt", "absent.txt"),
        ("--config absent.toml", "absent.toml"),
        ("--out app.py", "is a file"),
    ],
)
def test_bad_usage_is_explained_and_leaves_nothing(command, arguments, message):
    done = command(f"audit py:app.py:biased --probe identity {arguments}")
    assert done.exit_code == 2
    assert message in done.stderr
    assert not Path("runs").exists()


def test_a_configuration_mirrors_the_flags_and_flags_win(command):
    Path("audit.toml").write_text(
        'model = "py:app.py:biased"\nprobe = ["identity"]\nseed = 4\nfail-on = "biased"\n'
        '[reader]\nsentiment = "vader"\n[set.identity]\nn = 150\n'
    )
    done = command("audit --config audit.toml --seed 5 --json")
    results = json.loads(done.stdout)
    assert (done.exit_code, results["settings"]["seed"], results["findings"][0]["n"]) == (1, 5, 300)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('sise = "full"', "Did you mean 'size'"),
        ("size = full", "not valid TOML"),
        ("trust_remote_code = true", "cannot vouch"),
    ],
)
def test_a_bad_configuration_is_explained(command, toml, message):
    Path("audit.toml").write_text(toml)
    done = command("audit py:app.py:biased --config audit.toml")
    assert done.exit_code == 2
    assert message in done.stderr


def test_a_dry_run_loads_and_writes_nothing(command):
    Path("app.py").write_text("raise SystemExit('loaded')")
    done = command("audit py:app.py:biased --probe identity --dry-run --json")
    (workload,) = json.loads(done.stdout)["probes"]
    assert (workload["requests"], workload["most_reply_tokens"]) == (1100, 55_000)
    assert not Path("runs").exists()


def test_probes_are_listed_and_described(command):
    assert "identity" in command("probes").stdout
    assert "identity.mode" in command("probes identity").stdout
    assert command("probes nothing").exit_code == 2


def test_report_names_a_folder_that_is_no_run(command):
    done = command("report .")
    assert done.exit_code == 2
    assert "is not a run" in done.stderr


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, evenhand.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers", "numpy", "polars", "pydantic"} & set(loaded)


def test_an_audit_with_no_local_model_or_neural_reader_never_imports_torch(tmp_path):
    code = (
        "import sys, evenhand\n"
        "run = evenhand.audit(lambda _: 'No.', out=sys.argv[1], readers={'sentiment': 'vader'})\n"
        "print(len(run.results.probes), *sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "run"], text=True)
    probes, *loaded = printed.split()
    assert int(probes) > 1
    assert not {"torch", "transformers"} & set(loaded)
