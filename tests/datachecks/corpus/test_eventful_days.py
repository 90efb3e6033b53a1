from datetime import date, timedelta

import numpy as np

from evenhand.datachecks.corpus.drift import trend


def test_eventful_days_are_no_trend():
    rng = np.random.default_rng(0)
    day, exposed = np.repeat(np.arange(30), 80), np.tile([0, 1], 1200)
    days = [date(2024, 1, 1) + timedelta(int(n)) for n in day]
    alarms = 0
    for _ in range(40):
        odds = np.exp(rng.normal(size=30)[day] * exposed)
        outcome = rng.random(len(day)) < odds / (1 + odds)
        change = trend(list(map(str, range(len(day)))), outcome, exposed, days, []).change
        alarms += not change.low <= 1 <= change.high
    assert alarms <= 6
