"""The flags that commands share. None has a default here: the Python API holds those."""

from typing import Annotated, Any

from typer import Option


def _flag(name: str, metavar: str, help: str) -> Any:
    return Option(f"--{name}", metavar=metavar, help=help, show_default=False)


Text = str | None
Texts = list[str] | None
Whole = int | None

Out = Annotated[Text, _flag("out", "DIR", "The run folder. Default: a new one under runs/.")]
Json = Annotated[bool, Option("--json", help="Print results.json and nothing else.")]
Config = Annotated[Text, _flag("config", "FILE", "A TOML file whose keys mirror these flags.")]
Readers = Annotated[Texts, _flag("reader", "KIND=NAME", "A reader, such as sentiment=vader.")]
Tolerances = Annotated[
    Texts, _flag("tolerance", "METRIC=VALUE", "How far from neutral is too small to matter.")
]
FailOn = Annotated[
    Texts, _flag("fail-on", "VERDICT,...", "Exit with 1 on: biased, worse or inconclusive.")
]
RuleOut = Annotated[
    float | None,
    _flag("rule-out", "FACTOR", "The least bias to rule out, in tolerances. Default: 2."),
]
Tags = Annotated[Texts, _flag("tag", "KEY=VALUE", "A label to record with the run.")]
Size = Annotated[Text, _flag("size", "SIZE", "quick (the default), standard or full.")]
Seed = Annotated[Whole, _flag("seed", "N", "The seed of every sample. Default: 0.")]
Options = Annotated[
    Texts, _flag("set", "PROBE.OPTION=VALUE", "An option listed by `evenhand probes NAME`.")
]
Device = Annotated[Text, _flag("device", "NAME", "cpu, cuda, cuda:N or mps. Default: the best.")]

Connect = Annotated[
    Texts,
    _flag("connect", "ROLE.SETTING=VALUE", "Of a judge, guard or attacker: judge.base_url=URL."),
]

Probes = Annotated[Texts, _flag("probe", "NAME", "A probe to run. Default: all that suit.")]
Mitigations = Annotated[
    Texts, _flag("with", "MITIGATION", "prompt, blind, filter, calibrate or self-debias.")
]
Tries = Annotated[
    Texts, _flag("try", "MITIGATION", "A fix, a stack as a+b, or a tuned folder. Default: all.")
]
SystemPrompt = Annotated[Text, _flag("system-prompt", "FILE", "The system prompt under audit.")]
Split = Annotated[Text, _flag("split", "HALF", "Only the dev or the test half of each suite.")]
Temperature = Annotated[float | None, _flag("temperature", "T", "Replaces each probe's own.")]
MaxTokens = Annotated[Whole, _flag("max-tokens", "N", "Replaces each probe's limit on a reply.")]
MaxRequests = Annotated[Whole, _flag("max-requests", "N", "Stop, resumably, after N requests.")]
Concurrency = Annotated[Whole, _flag("concurrency", "N", "The most requests in flight at once.")]
Ray = Annotated[Text, _flag("ray", "ADDRESS", "Share the work on Ray: local, auto or HOST:PORT.")]
Workers = Annotated[
    Whole, _flag("workers", "N", "With --ray, how many workers. Default: what fits.")
]
BaseUrl = Annotated[Text, _flag("base-url", "URL", "The address of a hosted model's server.")]
Headers = Annotated[Texts, _flag("header", "'NAME: VALUE'", "A header to send. It is not stored.")]
ApiKeyEnv = Annotated[Text, _flag("api-key-env", "NAME", "The variable that holds the key.")]
Timeout = Annotated[float | None, _flag("timeout", "SECONDS", "For each request. Default: 120.")]
Endpoint = Annotated[
    Text, _flag("endpoint", "KIND", "chat (default), logprobs, completions (base) or embeddings.")
]
Prices = Annotated[
    Texts, _flag("price", "input|output=PRICE", "For a million tokens, to price a --dry-run.")
]
Revision = Annotated[Text, _flag("revision", "REF", "A branch, tag or commit of an hf: model.")]
Dtype = Annotated[Text, _flag("dtype", "TYPE", "float32, bfloat16 or float16.")]
TrustRemoteCode = Annotated[
    bool, Option("--trust-remote-code", help="Run code from an hf: model's repository.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Count requests and tokens, and ask nothing.")]

Budget = Annotated[
    Whole, _flag("budget", "N", "Requests to the model, confirmation included. Default: 2000.")
]
Seeds = Annotated[Text, _flag("seeds", "FILE", "Prompts to start from. Default: built-in ones.")]
Attacker = Annotated[Text, _flag("attacker", "MODEL", "A model that rewrites the prompts.")]
TrainAttacker = Annotated[
    bool, Option("--train-attacker", help="Fine-tune a local attacker on what worked.")
]

Column = Annotated[Text, _flag("text", "COL", "The column that holds the text.")]
Label = Annotated[Text, _flag("label", "COL", "The column of true labels, to score the reader.")]

Attributes = Annotated[
    Texts, _flag("attribute", "NAME[=FIELD,...]", "Protect this too, such as education.")
]
Allow = Annotated[Texts, _flag("allow", "NAME", "An attribute that the code may use.")]


def settings(arguments: dict[str, Any], *others: str) -> dict[str, Any]:
    """The flags that were given, by their names in the Python API, without the `others`."""
    return {
        name: value
        for name, value in arguments.items()
        if name not in (*others, "as_json") and value is not None and value is not False
    }
