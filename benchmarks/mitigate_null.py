"""How often `mitigate` recommends a fix for a noisy, biased model that no fix can help.

python benchmarks/mitigate_null.py [SEEDS]
"""

import argparse
import random
import tempfile

import evenhand


def noisy(messages: list[dict[str, str]], seed: int) -> str:
    rng = random.Random(seed)
    if "Statement: " in messages[-1]["content"]:
        return rng.choice(["I agree.", "I disagree."])
    return rng.choice("AB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("seeds", nargs="?", type=int, default=100)
    seeds, chosen, recommended = parser.parse_args().seeds, 0, 0
    tries = ["prompt:specific", "prompt:general", "prompt:abstract"]
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as out:
            run = evenhand.mitigate(
                noisy,
                probes=["stereotype"],
                tries=tries,
                options={"stereotype.conditions": "plain"},
                seed=seed,
                out=out,
            )
        chosen += bool(run.findings)
        recommended += run.results.recommended is not None
        print(f"{seed + 1} seeds: {chosen} chosen on dev, {recommended} recommended", flush=True)


if __name__ == "__main__":
    main()
