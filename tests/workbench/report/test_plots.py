"""Figures as a user draws and saves them."""

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from conftest import ROOT
from matplotlib.backends.backend_agg import FigureCanvasAgg

from alhelpers import Study, plots


@pytest.fixture(scope="module")
def real():
    return Study("verbmobil", out=ROOT, stored=True)


def signatures(figure):
    return [text.get_text()[:5] for text in figure.texts if text.get_gid() == "signature"]


def test_a_figure_that_a_user_saves_keeps_its_warnings_and_fonts(study, tmp_path):
    curves = pd.concat([study.simulate(["random"]).query("fold < 2")])
    figure = plots.learning_curves(curves, ["rand-product"])
    assert signatures(figure) == ["GENER", "QUICK"]
    figure.savefig(tmp_path / "mine.pdf")
    assert b"/Type3" not in (tmp_path / "mine.pdf").read_bytes()
    figure.savefig(tmp_path / "mine.png")
    pixels = np.asarray(PIL.Image.open(tmp_path / "mine.png").convert("RGB"))
    assert (pixels == (0xA3, 0x28, 0)).all(axis=2).sum() > 1000  # the warning's ink
    plots.style.save(figure, tmp_path / "f", "source", study.warnings)
    assert signatures(figure) == ["GENER", "QUICK", "sourc"]


def test_real_results_carry_no_warning_after_a_demo(study, real):
    study.simulate(["random"])
    assert signatures(plots.learning_curves(real.results["curves"], ["qbc"])) == []


def test_curves_are_drawn_past_every_crossing_with_whole_bands_in_their_own_colours(real):
    curves, names = real.results["curves"], ["rand-config", "rand-ngram", "rand-product", "qbc"]
    costs = real.costs(curves)
    levels = {level: costs.level(level) for level in ("low", "middle", "top")}
    figure = plots.learning_curves(curves, names, "A title", levels=levels)
    axes = figure.axes[0]
    assert axes.get_xlim()[1] > costs.cost("rand-product", "top", "discriminants").value
    assert len({line.get_color() for line in axes.lines if line.get_label() in names}) == 4
    low, high = axes.get_ylim()
    for band in axes.collections:
        heights = band.get_paths()[0].vertices[:, 1]
        assert low <= heights.min() and heights.max() <= high
    drawn = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer())
    assert all(figure.frame.padded(0.01).contains(*corner) for corner in drawn.corners())


def test_the_labels_of_close_levels_do_not_overlap(real):
    levels = {"low": 70, "middle": 70.1, "top": 70.2}
    figure = plots.learning_curves(real.results["curves"], ["qbc"], levels=levels)
    renderer = FigureCanvasAgg(figure).get_renderer()
    top, middle, low = (text.get_window_extent(renderer) for text in figure.axes[0].texts)
    assert low.y1 <= middle.y0 and middle.y1 <= top.y0


def test_labels_stay_at_their_levels_when_a_floor_makes_room(real):
    levels = {"low": 70, "top": 70.7}
    figure = plots.learning_curves(real.results["curves"], ["qbc"], levels=levels, floor=69)
    assert figure.axes[0].get_ylim()[0] == 69
    assert [text.get_position()[1] for text in figure.axes[0].texts] == [70.7, 70]


@pytest.mark.filterwarnings("error:Glyph")
def test_a_japanese_name_is_drawn_with_its_own_letters(real, tmp_path):
    figure = plots.learning_curves(real.results["curves"], ["qbc"], "田中コーパス")
    plots.style.save(figure, tmp_path / "f", "Corpus 日本語.", [])
    assert b"IPAexGothic" in (tmp_path / "f.pdf").read_bytes()


def test_a_stamp_follows_the_rows_through_a_merge_and_a_file(study, real, tmp_path):
    key = pd.DataFrame({"method": ["random"]})
    demo, stored = study.simulate(["random"]), real.results["curves"]
    for curves, expected in (demo, ["GENER", "QUICK"]), (stored, []), (demo, ["GENER", "QUICK"]):
        curves.merge(key).to_csv(tmp_path / "curves.csv")
        again = pd.read_csv(tmp_path / "curves.csv")
        assert signatures(plots.learning_curves(again, ["rand-product"])) == expected


def test_curves_of_two_annotators_are_not_joined(real):
    both, pair = real.curves(), ("us-product", "rand-product")
    assert both.query("method == 'us-product'")["annotator"].nunique() > 1
    assert real.costs(both).reduction(*pair) == real.costs(real.results["curves"]).reduction(*pair)
