"""A generated sequence-to-sequence task: dates as people write them, and in ISO 8601."""

import datetime
import random

_FIRST, _LAST = datetime.date(1950, 1, 1), datetime.date(2049, 12, 31)
_STYLES = (
    "{0:%B} {0.day}, {0.year}",
    "{0.day} {0:%b} {0.year}",
    "{0:%A}, {0.day} {0:%B} {0.year}",
    "{0.day}.{0.month}.{0.year}",
)


def date_pairs(count: int, seed: int) -> list[tuple[str, str]]:
    """Return pairs for distinct dates, so that any of them can be held out."""
    rng = random.Random(seed)
    days = rng.sample(range(_FIRST.toordinal(), _LAST.toordinal()), count)
    dates = map(datetime.date.fromordinal, days)
    return [(rng.choice(_STYLES).format(date), date.isoformat()) for date in dates]
