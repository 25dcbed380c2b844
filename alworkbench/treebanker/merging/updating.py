"""The last step of a merge: each forest's tree gets the MRS that the source's grammar gives it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from delphin import mrs
from delphin.exceptions import PyDelphinException

from alhelpers.parses.parse import Parse, unescape
from alworkbench.corpus import Treebank, saves
from alworkbench.corpus.saves import Save
from alworkbench.parallel import parallel_map
from alworkbench.progress import progress
from alworkbench.treebanker.ace.checking import NO_PARSE, PARSE, Check, Checker

_FEW = 50  # checks, for which more processes would take longer to start


class Update:
    """`histories` are by row label, with the merge's new saves. The `stale` bring an MRS that
    another grammar may have made.
    """

    def __init__(
        self,
        ours: Treebank,
        histories: Mapping[int, list[Save]],
        stale: set[int],
        ace: str,
        jobs: int,
    ):
        self.added: dict[int, Save] = {}
        self.failed: list[int] = []  # which are open again
        self.changed: list[tuple] = []  # the section, id, text, and the MRS before and after
        self.checked, self.unchecked = 0, list[str]()  # why each is
        for section, rows in ours.items.groupby("section"):
            due = [
                item
                for item in rows.itertuples()
                if any(
                    item.Index in stale or not record.get("mrs")
                    for record in histories[item.Index][-1].result
                )
            ]
            if due:
                checker = Checker(ours.profiles[str(section)], ace)
                tasks = [(i.id, histories[i.Index][-1].parses[0].derivation) for i in due]
                workers = 1 if len(due) < _FEW or checker.hindrance else jobs
                checks = parallel_map(Checker.check, tasks, workers, shared=(checker,))
                for item, check in zip(
                    due, progress(checks, "checking", len(due), "tree"), strict=True
                ):
                    self._note(item, histories[item.Index], check)

    def _note(self, item: Any, history: list[Save], check: Check) -> None:
        save = history[-1]
        if check.outcome == NO_PARSE:
            self.failed.append(item.Index)
            self.added[item.Index] = save.reopened(inferred=False)  # or they would leave it again
        elif check.outcome == PARSE and check.parse:
            self.checked += 1
            self.added[item.Index] = save.with_result(saves.as_result(check.parse.result))
            earlier = [
                p for old in history if old.act == save.act for p in old.parses if p.result.mrs
            ]
            if earlier and not _mean_the_same(earlier[-1], check.parse):
                texts = (unescape(parse.result.mrs) for parse in (earlier[-1], check.parse))
                self.changed.append((item.section, item.id, item.text, *texts))
        else:
            self.unchecked.append(check.why)
            if (result := save.parses[0].result).mrs:
                bare = saves.as_result(result._replace(tree="", mrs=""))
                self.added[item.Index] = save.with_result(bare)


def _mean_the_same(one: Parse, other: Parse) -> bool:
    """Whatever their variables are called."""
    if one.result.mrs != other.result.mrs and one.mrs and other.mrs:
        with suppress(PyDelphinException, LookupError):  # at an ill-formed one
            return mrs.is_isomorphic(one.mrs, other.mrs)
    return one.result.mrs == other.result.mrs
