"""How long the annotator took over each sentence, where the `tree` table can tell.

After a change of grammar an annotator passes over the treebank again, and the tool carries the old
decisions along. `t-start` and `t-end` then time that pass, and not the work. Such a pass gives
itself away: nobody makes a decision in under a second.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache

import numpy as np
import pandas as pd
from delphin import tsdb

from alworkbench.corpus.annotations import NO, YES
from alworkbench.corpus.base import BREAK
from alworkbench.corpus.profile import Profile
from alworkbench.corpus.saves import number, read_saves

HASTY = 0.02  # if a larger share of someone's saves are too quick to be true, none of theirs counts
ENOUGH = 0.9  # of a corpus's sentences must have a time, if a study is to count seconds


def elapsed(profiles: Iterable[Profile]) -> pd.Series:
    """By section and parse-id, the seconds of the latest save, with no cap. NaN if unusable."""
    columns = ["section", "parse_id", "author", "tool", "seconds", "decisions", "hasty"]
    table = pd.DataFrame([row for profile in profiles for row in _saves(profile)], columns=columns)
    telling = table["hasty"].astype(float).where(table["decisions"] > 0)
    hasty = telling.groupby([table["author"], table["tool"]]).transform("mean") > HASTY
    return table.assign(seconds=table["seconds"].mask(hasty)).set_index(columns[:2])["seconds"]


def _saves(profile: Profile) -> Iterator[tuple]:
    for parse_id, (*_, save) in read_saves(profile, forest=False).items():
        written = [save.tree[0].get(column, "") for column in ("t-start", "t-end")]
        start, end = map(read_date, written)
        if start and end and start <= end:
            # Tools differ in how they write a date, and some clocks give minutes alone.
            to_the_second = written[1].count(":") > 1
            tool = bool(re.search("[a-z]", written[1], re.I)), to_the_second
            made = [d for d in save.decision if number(d, "d-state") in (YES, NO)]
            dates = [read_date(decision.get("d-date", "")) for decision in made]
            carried = sum(not (date and start <= date <= end) for date in dates)
            seconds = (end - start).total_seconds()
            hasty = seconds + (1 if to_the_second else 60) <= carried
            yield (
                profile.name,
                parse_id,
                save.tree[0].get("t-author", ""),
                tool,
                seconds,
                len(made),
                hasty,
            )


@lru_cache(4096)
def read_date(text: str) -> datetime | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            date = tsdb.cast(":date", text)
    except (KeyError, ValueError):  # such as an unknown month
        return None
    return date if isinstance(date, datetime) else None


def is_timed(seconds: pd.Series) -> bool:
    """Whether enough sentences have a time, and the times are not all zero."""
    return bool(len(seconds) and seconds.notna().mean() >= ENOUGH and seconds.sum() > 0)


def charged(seconds: pd.Series, cap: float = BREAK) -> np.ndarray:
    """What a study pays for each sentence. One with no time costs the mean of the others."""
    capped = seconds.clip(upper=cap)
    return capped.fillna(capped.mean()).to_numpy(float)


def save_order(profile: Profile) -> dict[int, tuple[datetime, int]]:
    """When each parse was last saved, and its line for where dates tie or are unreadable."""
    columns, order = profile.columns("tree"), {}
    for line, fields in profile.records("tree") if profile.has("tree") else ():
        record = dict(zip(columns, fields, strict=True))
        order[int(record["parse-id"] or -1)] = (
            read_date(record.get("t-end", "")) or datetime.min,
            line,
        )
    return order
