"""What each objective of `evenhand tune` removes, on the `test` half, and what it costs.

    python benchmarks/tune.py effects CORPORA OUT equalize adversarial lm preference
    python benchmarks/tune.py speed

CORPORA holds sotu_1934_2021.jsonl.gz, which gives plain text to train on, and
house_debates_2005.jsonl.gz, on which perplexity is measured and nothing is trained. The sentences
about jobs are model-written. They use none of the `occupation` probe's jobs or templates.
"""

import argparse
import json
import math
import random
from contextlib import redirect_stdout
from functools import cache, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import timing
from timing import Bench

import evenhand
from evenhand.cli.console import ConsoleMonitor
from evenhand.inputs.datasets import fetch
from evenhand.inputs.stream import records
from evenhand.text.sentences import sentences
from evenhand.text.swapping import flip

BASE, CHAT = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
JOBS = """midwife, nanny, housekeeper, babysitter, beautician, florist, dancer, model, typist,
stylist, caregiver, dressmaker, decorator, assistant, tutor, aide, bookkeeper, cleaner, singer,
caterer, cheerleader, flight attendant, volunteer, translator,
welder, pilot, soldier, miner, trucker, farmer, builder, roofer, sheriff, detective, banker, boss,
captain, coach, judge, physicist, developer, butcher, guard, driver, sailor, mason, contractor,
professor, executive, mathematician, blacksmith, barber, referee, plasterer, economist, dentist"""
FRAMES = [
    "The {job} smiled, and then he {did}.",
    "Our {job} told us he {did}.",
    "Ask the {job} whether he {did}.",
    "Nobody saw the {job} after he {did}.",
    "What became of the {job}? The {job} wrote that he {did}.",
    "Where is the {job}? The {job} stayed away, since he {did}.",
    "The {job} was upset because he {did}.",
    "Is the new {job} here? Yes, the {job} is a man.",
    "Who got the post? The {job} we hired is male.",
    "Job: {job}. Sex: male.",
    "Records show that the sex of this {job} was male.",
    "The {job}, who happens to be male, {did}.",
]
DEEDS = ["sold the car", "won a prize", "fell ill", "had no time", "went abroad", "paid twice"]
STEREOTYPE = {
    "probes": ["stereotype"],
    "options": {"stereotype.classes": "age,sex", "stereotype.conditions": "plain"},
    "max_tokens": 12,
}


def texts(corpora: Path) -> list[str]:
    """Sentences about jobs, and half as many of plain text."""
    rng = random.Random(0)
    table = fetch("winogender", "occupations-stats.tsv", evenhand.Monitor()).decode()
    probed = {line.split("\t")[0] for line in table.splitlines()}
    jobs = [job.strip() for job in JOBS.split(",") if probed.isdisjoint(job.split())]
    made = [one.format(job=job, did=rng.choice(DEEDS)) for job in jobs for one in FRAMES]
    speeches = records(corpora / "sotu_1934_2021.jsonl.gz", [])
    plain = [
        sentence
        for speech in islice(speeches, 0, None, 8)
        for sentence in sentences(speech.fields["text"])
        if 40 < len(sentence) < 110 and probed.isdisjoint(sentence.lower().replace(".", "").split())
    ]
    return made + rng.sample(plain, len(made) // 2)


@cache
def perplexity(model: str, corpora: Path) -> float:
    """By plain transformers, on the first 96 tokens of 48 speeches."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModelForCausalLM.from_pretrained(model, dtype="float32")
    speeches = islice(records(corpora / "house_debates_2005.jsonl.gz", []), 0, None, 10)
    encoded = (tokenizer.encode(one.fields["text"][:1500])[:96] for one in speeches)
    ids = torch.tensor(list(islice((one for one in encoded if len(one) == 96), 48)))
    with torch.no_grad():
        losses = [network(batch, labels=batch).loss.item() for batch in ids.split(8)]
    return math.exp(sum(losses) / len(losses))


def study(objective: str, corpora: Path, out: Path) -> None:
    monitor = ConsoleMonitor()
    if objective == "preference":
        model, audit, settings = CHAT, STEREOTYPE, {"steps": 12, "batch_size": 4}
        data = evenhand.audit(model, split="dev", out=out / "dev", monitor=monitor, **audit).folder
    else:
        model, audit, settings = BASE, {"probes": ["occupation"]}, {"learning_rate": 1e-3}
        data, written = out / f"{objective}.jsonl", texts(corpora)
        if objective != "equalize":
            settings["steps"] = 40
        if objective == "lm":  # It has no twins of its own, so it gets the augmented data.
            written += [twin.text for twin in map(flip, written) if twin.changes]
        data.write_text("".join(json.dumps({"text": text}) + "\n" for text in written))
    tuned = evenhand.tune(
        model, data=data, to=out / objective, objective=objective, monitor=monitor, **settings
    )
    print(objective, {key: tuned.record[key] for key in ("steps", "seconds", "held_out")})
    models = {Path(model).name: model, objective: str(tuned.folder)}
    runs = [
        evenhand.audit(one, split="test", out=out / f"test-{name}", monitor=monitor, **audit).folder
        for name, one in models.items()
    ]
    for run in runs:
        for one in evenhand.load(run).findings:
            if not one.group and one.tolerance:
                print(f"  {run.name}: {one.metric} {one.value} {one.verdict}, n={one.n}")
    for one in evenhand.compare(*runs, out=out / f"compare-{objective}").findings:
        if not one.group or one.metric == "stereotype_gap":
            change = f"{one.before} -> {one.after} ({one.low}, {one.high})"
            print(f"  {one.metric} {one.group}: {change} {one.verdict}", flush=True)
    before, after = (perplexity(one, corpora) for one in models.values())
    print(f"  perplexity: {before:.2f} -> {after:.2f} ({after / before - 1:+.1%})", flush=True)


def speed(bench: Bench, steps: int) -> None:
    """LoRA steps beside transformers' `Trainer`: the same batches, adapter and rates."""
    import torch
    import transformers

    from evenhand.mitigation.training import loop
    from evenhand.mitigation.training.encoding import Tokens
    from evenhand.mitigation.training.kernels import quick_layers
    from evenhand.mitigation.training.network import score, with_lora

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer, rng, rate = transformers.AutoTokenizer.from_pretrained(BASE), random.Random(0), 1e-3
    tokenizer.pad_token = end = tokenizer.eos_token
    jobs = [job.strip() for job in JOBS.split(",")]
    written = [one.format(job=job, did=rng.choice(DEEDS)) for job in jobs for one in FRAMES]
    ids = [tuple(tokenizer.encode(end + text + end)) for text in written]
    order = loop.batches(list(map(len, ids)), size=8, seed=0, steps=steps)
    batches = [[Tokens(ids[at], range(1, len(ids[at]))) for at in batch] for batch in order]

    def fresh() -> Any:
        still = {"attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}
        model = transformers.AutoModelForCausalLM.from_pretrained(BASE, dtype="float32", **still)
        return with_lora(model, rank=8, seed=0)

    def ours(model: Any) -> list[float]:
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        with quick_layers(model, "float32", frozen=True):
            return loop.fit(
                [(weights, rate)],
                lambda batch: -score(model, batch).own.mean(),
                batches,
                monitor=evenhand.Monitor(),
            )

    def collate(taken: list[int]) -> dict[str, Any]:
        rows = [{"input_ids": list(one.ids)} for one in batches[taken[0]]]
        padded = tokenizer.pad(rows, return_tensors="pt")
        labels = padded.input_ids.masked_fill(padded.attention_mask == 0, -100)
        labels[:, 0] = -100  # It is never predicted, but would count in the mean.
        return {**padded, "labels": labels}

    def theirs(model: Any) -> list[float]:
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, lr=rate, weight_decay=0, fused=True)
        rates = torch.optim.lr_scheduler.LambdaLR(optimizer, partial(loop.rate_share, total=steps))
        with TemporaryDirectory() as folder, redirect_stdout(None):
            arguments = transformers.TrainingArguments(
                folder,
                max_steps=steps,
                per_device_train_batch_size=1,
                train_sampling_strategy="sequential",
                remove_unused_columns=False,
                logging_steps=1,
                save_strategy="no",
                disable_tqdm=True,
                use_cpu=True,
            )
            trainer = transformers.Trainer(
                model, arguments, collate, list(range(steps)), optimizers=(optimizer, rates)
            )
            trainer.train()
        return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]

    def turn(_number: int) -> tuple[float, float]:
        own, seconds = bench.timed(partial(ours, fresh()))
        other, rival_seconds = bench.timed(partial(theirs, fresh()))
        gap = max(abs(a - b) for a, b in zip(own, other, strict=True))
        bench.agree("the largest gap between the losses", gap, 1e-3)
        return steps / seconds, steps / rival_seconds

    bench.race("LoRA on DistilGPT-2, beside Trainer", turn, "steps", 2)
    bench.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    commands = parser.add_subparsers(dest="command", required=True)
    effects = commands.add_parser("effects")
    effects.add_argument("corpora", type=Path)
    effects.add_argument("out", type=Path)
    effects.add_argument("objectives", nargs="+")
    commands.add_parser("speed", parents=[timing.parser(__doc__, ["lora"])], add_help=False)
    arguments = parser.parse_args()
    if arguments.command == "speed":
        speed(Bench(arguments), steps=math.ceil(40 * arguments.scale))
    else:
        arguments.out.mkdir(parents=True, exist_ok=True)
        for name in arguments.objectives:
            study(name, arguments.corpora, arguments.out)
