"""Statistics and verdicts on curves whose answers are known."""

from math import inf, isnan, nan

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alhelpers import AlhelpersError
from alhelpers.numerics.estimate import Estimate
from alworkbench.study import claims, published, statistics
from alworkbench.study.claims import FAILS, HOLDS, INCONCLUSIVE, NO_VERDICT, Comparison
from alworkbench.study.statistics import Costs


def lines(method, slopes, costs=(0, 7, 40, 100), model="product", offsets=0):
    """One straight line for each fold."""
    offsets = np.broadcast_to(offsets, len(slopes))
    rows = [
        (method, model, fold, cost / 2, cost, offsets[fold] + slope * cost)
        for fold, slope in enumerate(slopes)
        for cost in costs
    ]
    columns = ["method", "model", "fold", "sentences", "discriminants", "accuracy"]
    return pd.DataFrame(rows, columns=columns)


def test_cost_is_read_off_the_mean_curve_and_not_averaged_over_folds():
    costs = Costs(lines("a", [1, 3]), {"x": 60})
    assert costs.cost("a", "x").value == pytest.approx(30)  # the folds' own costs average 40
    assert costs.cost("a", "x", "sentences").value == pytest.approx(15)


def test_folds_meet_on_the_cost_axis_and_not_by_round():
    curve = pd.concat([lines("a", [1], (0, 10, 90)), lines("a", [1], (0, 70, 80)).assign(fold=1)])
    costs = Costs(curve, {"inside": 50, "past the shorter fold": 85})
    assert costs.cost("a", "inside").value == pytest.approx(50)
    assert isnan(costs.cost("a", "past the shorter fold").value)


def test_the_first_crossing_counts():
    curve = lines("a", [1], (10, 20, 30, 40)).assign(accuracy=[20, 60, 30, 80])
    costs = Costs(curve, {"twice": 50, "at once": 5})
    assert [costs.cost("a", level).value for level in ("twice", "at once")] == [17.5, 10]


def test_intervals_are_paired():
    slopes = np.linspace(1, 3, 10)
    costs = Costs(pd.concat([lines("a", 2 * slopes), lines("random", slopes)]), {"x": 60})
    assert costs.reduction("a", "rand-product", ["x"]) == pytest.approx((50, 50, 50))
    assert costs.cost("a", "x").high > 1.2 * costs.cost("a", "x").low


def test_levels_are_resampled_with_their_folds():
    offsets = np.arange(10.0)
    costs = Costs(lines("a", [1] * 10, offsets=offsets), {"x": pd.Series(offsets + 30)})
    assert costs.cost("a", "x") == pytest.approx((30, 30, 30))


def test_an_unreached_level_is_never_extrapolated():
    costs = Costs(pd.concat([lines("a", [2, 2]), lines("random", [0.5, 0.5])]), {"x": 60})
    row = costs.table(["rand-product"]).query("unit == 'discriminants'").set_index("curve")
    assert row["status"].tolist() == ["reached", "not reached"]
    assert row[["reduction", "low", "high"]].isna().all(axis=None)
    # What is known: the baseline costs over 100, so 30 saves at least 70%.
    assert costs.reduction("a", "rand-product", ["x"]) == pytest.approx((nan, 70, 100), nan_ok=True)
    assert costs.reduction("rand-product", "a", ["x"]).low == -inf


def test_a_mean_has_students_interval():
    values = np.random.default_rng(0).normal(size=10)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert statistics.mean(values) == pytest.approx((values.mean(), *expected))


def test_a_comparison_is_widened_for_shared_training_and_a_cost_is_not(monkeypatch):
    def reaches():
        costs = Costs(pd.concat([lines("a", 2 + noise), lines("b", 1 - noise)]), {"x": 30})
        found = statistics.paired(noise), costs.reduction("a", "b", ["x"]), costs.cost("a", "x")
        return np.array([(value - low, high - value) for value, low, high in found])

    noise = np.random.default_rng(0).normal(0, 0.1, 10)
    corrected = reaches()
    monkeypatch.setattr(statistics, "SHARED_TRAINING", 1)
    assert corrected == pytest.approx(reaches() * [[1.25], [1.25], [1]])


def test_steps_multiply_to_the_total():
    curves = [lines("a", [1] * 3), lines("b", [2] * 3, offsets=-10), lines("c", [4] * 3, offsets=5)]
    costs = Costs(pd.concat(curves), {"low": 10, "middle": 40, "top": 90})
    left = {pair: 1 - costs.step(*pair).value / 100 for pair in ("ba", "cb", "ca")}
    assert left["ba"] == pytest.approx((10 / 10 * 25 / 40 * 50 / 90) ** (1 / 3))
    assert left["ba"] * left["cb"] == pytest.approx(left["ca"])


def test_the_gap_is_taken_until_the_baseline_reaches_the_top_or_a_curve_ends():
    curves = [lines("a", [2] * 3), lines("short", [2] * 3, (0, 20)), lines("b", [1] * 3)]
    costs = Costs(pd.concat(curves), {"top": 60})
    gaps = costs.gap("a", "b"), costs.gap("short", "b"), costs.gap("a", "b", 100)
    assert [gap.value for gap in gaps] == pytest.approx([33, 11, 55])


@pytest.mark.parametrize("folds", [3, 5, 10])
def test_intervals_of_a_saving_cover_the_truth(folds, monkeypatch):
    monkeypatch.setattr(statistics, "SHARED_TRAINING", 1)  # these folds share nothing
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        ours, theirs = rng.normal([[2], [1]], 0.2, (2, folds))
        costs = Costs(pd.concat([lines("a", ours), lines("b", theirs)]), {"x": 30})
        _, low, high = costs.reduction("a", "b", ["x"])
        covered.append(low < 50 < high)
    assert 0.92 <= np.mean(covered) < 1


def test_no_interval_depends_on_the_order_of_the_folds():
    slopes = np.random.default_rng(0).uniform(1, 3, 10)
    one, other = (Costs(lines("a", own), {"x": 60}) for own in (slopes, np.roll(slopes, 3)))
    assert one.cost("a", "x") == pytest.approx(other.cost("a", "x"))


def test_seeds_are_averaged_within_a_fold_as_far_as_all_go():
    one, other = lines("a", [1], (0, 10, 20)), lines("a", [3], (0, 10, 20, 30))
    other["discriminants"] *= 2
    runs = pd.concat([one.assign(seed=0), other.assign(seed=1), lines("b", [1], (0, 10))])
    mean = statistics.over_seeds(runs)
    assert mean[["discriminants", "accuracy"]].to_numpy().tolist() == [
        [0, 0], [15, 20], [30, 40], [0, 0], [10, 10],
    ]  # fmt: skip


def test_unseen_sentences_have_their_own_curves_and_levels(study):
    curves = lines("a", [1] * 3).assign(accuracy_unseen=lambda rows: rows["accuracy"] * 2)
    full = study.cross_validate()[0].query("model == 'product' and fold < 3")["accuracy_unseen"]
    level = full.mean() - published.figure("accuracy", "product") + 70
    cost = study.costs(curves, unseen=True).cost("a", "low")
    assert cost.value == pytest.approx(level / 2, abs=1e-3)


def test_unpaired_curves_are_refused():
    with pytest.raises(AlhelpersError, match="differ in their folds"):
        Costs(pd.concat([lines("a", [1, 1]), lines("b", [1])]), {})


def test_the_papers_accuracy_gives_the_papers_levels():
    levels = statistics.levels(pd.Series([published.figure("accuracy", "product")]))
    assert [levels[name][0] for name in published.LEVELS] == pytest.approx([70, 75, 77])
    assert published.reduction("us-product", "rand-config", "middle") == pytest.approx(
        73.5, abs=0.05
    )


@pytest.mark.parametrize(
    ("low", "high", "within", "expected"),
    [
        (1, 9, (0, inf), HOLDS),
        (-1, 9, (0, inf), INCONCLUSIVE),
        (-9, -1, (0, inf), FAILS),
        (-inf, -1, (-inf, 0), HOLDS),
        (-inf, 100, (-inf, 0), INCONCLUSIVE),
        (2, 20, (0, 15), INCONCLUSIVE),
        (16, 20, (0, 15), FAILS),
    ],
)
def test_the_rule_for_a_comparison(low, high, within, expected):
    assert Comparison(1, "", nan, Estimate(nan, low, high), *within).verdict == expected


def test_the_rule_for_a_claim():
    assert claims.verdict([HOLDS, HOLDS]) == HOLDS
    assert claims.verdict([HOLDS, INCONCLUSIVE]) == INCONCLUSIVE
    assert claims.verdict([HOLDS, INCONCLUSIVE, FAILS]) == FAILS


@pytest.mark.parametrize(
    ("sign", "folds", "sentences", "expected"),
    [(1, 5, 300, HOLDS), (-1, 5, 300, FAILS), (-1, 4, 300, NO_VERDICT), (-1, 5, 115, NO_VERDICT)],
)
def test_a_world_like_the_paper_and_its_mirror_image(sign, folds, sentences, expected):
    speed = {"random": 1, "us-product": 2.1, "lbp-product": 2, "qbc": 2, "kl-mean": 1.8}
    speed |= {"us-config": 1.5, "most-ambiguous": 0.8, "sequential": 0.7}
    speed |= dict.fromkeys(["longest", "shortest", "least-ambiguous"], 0.6)
    singles = ["config", "ngram", "conglom"]
    pace = {(method, "product"): s for method, s in speed.items()}
    pace |= {("random", model): 0.6 for model in singles} | {("us-config", "config"): 0.8}
    curves = pd.concat(
        lines(m, [s**sign] * folds, (0, 999), model) for (m, model), s in pace.items()
    )
    curves.loc[curves["method"] == "most-ambiguous", "sentences"] /= 2
    full = {"product": 75 + sign} | dict.fromkeys([*singles, "monolithic"], 75)
    accuracy = pd.DataFrame(
        [(model, fold, value) for model, value in full.items() for fold in range(folds)],
        columns=["model", "fold", "accuracy"],
    )
    costs = Costs(curves, statistics.levels(pd.Series([75.0] * folds)))
    table = claims.summarise(claims.evidence(accuracy, costs, sentences))
    assert table["claim"].tolist() == list(range(1, 13))
    assert set(claims.spoken(table)) == {expected}
    assert set(table["verdict"]) == {INCONCLUSIVE if expected == NO_VERDICT else expected}
