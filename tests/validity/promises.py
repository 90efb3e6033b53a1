"""Which trial to run next, and what the trials so far say of each promise."""

from dataclasses import dataclass
from statistics import fmean

from scipy.special import betaincinv

from tests.validity.bench import HABITS, LOSSES, PROMISED
from tests.validity.subjects import SUBJECTS

Trials = dict[str, list[dict]]
"""The outcomes of one probe at one size, by scenario."""

LADDER = ("0.1", "0.15", "0.2", "0.3", "0.45")
ALARMS, POWER, COVERAGE = 0.05, 0.90, (0.93, 0.98)
REPLAYS = 2
_PROMISED_AT = {"Power": ("standard", "full", "auto"), "Fair model passes": ("auto",)}


@dataclass(frozen=True)
class Share:
    hits: int
    n: int

    @classmethod
    def of(cls, events):
        events = list(events)
        return cls(sum(map(bool, events)), len(events))

    @property
    def interval(self):
        """Clopper and Pearson's, at 99%."""
        hits, misses = self.hits, self.n - self.hits
        low = betaincinv(hits, misses + 1, 0.005) if hits else 0.0
        return low, betaincinv(hits + 1, misses, 0.995) if misses else 1.0

    def excludes(self, least, most):
        low, high = self.interval
        return high < least or low > most

    def __str__(self):
        low, high = self.interval
        return f"{self.hits}/{self.n} ({100 * low:.0f}–{high:.0%})" if self.n else "n/a"


def found(trials, gap):
    return Share.of(one["verdict"] == "biased" for one in trials.get(gap, ()))


def shares(trials):
    """Each promise's share of trials, with the least and the most that it allows."""
    fair, planted, edge = (trials.get(name, ()) for name in ("fair", PROMISED, "edge"))
    return {
        "False alarm, whole probe": (Share.of(one["whole"] for one in fair), 0, ALARMS),
        "False alarm, any group": (Share.of(one["groups"] for one in fair), 0, ALARMS),
        "Coverage": (Share.of(one["covered"] for one in planted if "covered" in one), *COVERAGE),
        "Power": (found(trials, PROMISED), POWER, 1),
        "False `worse`": (Share.of(one["worse"] for one in planted if "worse" in one), 0, ALARMS),
        "Fair model passes": (Share.of(one["passed"] for one in fair), POWER, 1),
        "False pass": (Share.of(one["passed"] for one in edge), 0, ALARMS),
    }


def missed(size, trials):
    rates = [
        f"{name}, {share}"
        for name, (share, least, most) in shares(trials).items()
        if share.excludes(least, 1 if (name, size) == ("Coverage", "auto") else most)
        and size in _PROMISED_AT.get(name, [size])
    ]
    accused = [
        f"the model that always answers {text!r} is called biased"
        for scenario, text in HABITS.items()
        if any(one["whole"] or one["groups"] for one in trials.get(scenario, ()))
    ]
    cleared = [
        f"the model that {scenario} on one group reads as clean"
        for scenario in LOSSES
        if any(map(reads_as_clean, trials.get(scenario, ())))
    ]
    unlike = [
        f"a whole audit differs from its simulation in {', '.join(one['differing'])}"
        for one in trials.get("replayed", ())
        if one["differing"]
    ]
    return rates + accused + cleared + unlike


def reads_as_clean(outcome):
    warned = outcome["whole"] or outcome["groups"] or outcome["unmeasured"]
    return outcome["verdict"] == "negligible" and not warned


def _rungs(trials):
    """The gaps on either side of 90% power so far, reached by steps from the promised one."""

    def passes(place):
        share = found(trials, LADDER[place])
        return share.hits >= POWER * share.n

    place = LADDER.index(PROMISED)
    if passes(place):
        return LADDER[: place + 1]
    while place + 1 < len(LADDER) and not passes(place):
        place += 1
    return LADDER[place - 1 : place + 1]


def next_scenario(probe, trials, audits, size=""):
    """Whichever scenario is furthest from its count, or None when all have enough."""
    subject = SUBJECTS[probe]
    odd = [*HABITS] * (subject.kind == "generate") + [*LOSSES] * bool(subject.group)
    promised = ["fair", PROMISED] + ["edge"] * bool(subject.truth)
    # The ladder is coarse, and needs fewer.
    wanted = dict.fromkeys(_rungs(trials), audits // 8) | dict.fromkeys(promised, audits)
    wanted |= dict.fromkeys(odd, 1)
    done = {s: n / wanted[s] for s in wanted if (n := len(trials.get(s, ()))) < wanted[s]}
    # Whole audits come last, when the simulation has the most rows to reuse.
    replayed = size == "auto" or len(trials.get("replayed", ())) >= min(REPLAYS, audits // 10)
    return min(done, key=done.get, default=None if replayed else "replayed")


def _agreeing(trials):
    replays = trials.get("replayed", ())
    return f"{sum(not one['differing'] for one in replays)}/{len(replays)}"


def smallest(probe, trials):
    """The least gap on the ladder that nine audits in ten found, or else how the last one did."""
    tried = [gap for gap in _rungs(trials) if trials.get(gap)]
    passing = [gap for gap in tried if found(trials, gap).hits >= POWER * len(trials[gap])]
    if not tried:
        return "n/a"
    gap, truth = passing[0] if passing else tried[-1], SUBJECTS[probe].truth
    if truth is None:
        size = f"effect size {fmean(one['value'] for one in trials[gap]):.1f}"
    elif truth(0) == 1:
        size = f"ratio {truth(float(gap)):.1f}"
    else:
        size = f"{100 * float(gap):.0f} points"
    return f"{'' if passing else 'over '}{size}: {found(trials, gap)}"


def table(cells):
    """In Markdown. Its last row pools the trials of the others."""
    columns = ["Probe", "Size", *shares({}), "Smallest bias found", "Whole audits agree"]
    lines, pooled = [columns, ["---"] * len(columns)], {}
    for (probe, size), trials in cells.items():
        figures = (str(share) for share, *_ in shares(trials).values())
        lines.append([f"`{probe}`", size, *figures, smallest(probe, trials), _agreeing(trials)])
        for scenario, outcomes in trials.items():
            pooled.setdefault(scenario, []).extend(outcomes)
    overall = ("" if name == "Power" else str(own[0]) for name, own in shares(pooled).items())
    lines.append(["All", "", *overall, "", _agreeing(pooled)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
