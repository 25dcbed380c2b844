"""A small real encoder, from the words to every command."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from forests import one_word, rich, udf, write_forests
from profiles import derivation, make

import alhelpers
from alhelpers import AlhelpersError, Annotator, Ranker, Study
from alworkbench.experts.encoder import pretrained
from alworkbench.experts.encoder.pretrained import Encoder
from alworkbench.experts.extraction import features_of
from alworkbench.treebanker.panel import Panel

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
FOODS = re.findall(r"\w+", "bread cheese rice soup pasta butter cake pizza salad bacon beans honey")
TOOLS = re.findall(
    r"\w+", "hammer knife spoon fork wrench shovel drill axe chisel spade saw pliers"
)
pytestmark = pytest.mark.skipif(not pretrained.is_installed(), reason="needs `make encoder`")


@pytest.fixture(scope="module")
def small():
    try:
        return Encoder.named(SMALL)
    except AlhelpersError:
        pytest.skip(f"needs {SMALL} from the Hugging Face hub")


def meals(path, words, **more):
    """Only the last word's meaning tells which parse is right, and its leaf is a placeholder."""
    items = []
    for word in words:
        leaves = [("eat@v", "eat"), ("with@p", "with"), ("noun@n", "z")]
        results = [{"derivation": derivation(*leaves, rules=[rule])} for rule in ("side", "tool")]
        saves = [(1, 1, [int(word in TOOLS)])]
        items.append({"text": f"eat with {word}", "results": results, "saves": saves} | more)
    return make(path, *items)


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    return meals(tmp_path_factory.mktemp("meals") / "known", FOODS[:9] + TOOLS[:9])


def test_a_saved_ranker_tells_words_that_it_has_not_met(small, known, tmp_path):
    new = meals(tmp_path / "new", FOODS[9:] + TOOLS[9:])
    ranker = alhelpers.train(known, jobs=1, encoder=SMALL)
    ranker.save(file := tmp_path / "ranker")
    ranking = Ranker.load(file).rank(new, jobs=1)
    assert ranking.query("rank == 1")["result"].tolist() == [0, 0, 0, 1, 1, 1]
    assert set(alhelpers.train(known, jobs=1).rank(new, jobs=1)["probability"].round(1)) == {0.5}
    pd.testing.assert_frame_equal(ranking, ranker.rank(new, jobs=1))
    with Annotator(new, tmp_path / "copy", jobs=1, ranker=file) as annotator:
        annotator.go_to(6)
        annotator.narrowing.remove(*annotator.narrowing.decisions)
        best = annotator.narrowing.choices()[0].options[0]
        assert best.probability == pytest.approx(ranking["probability"][10], rel=1e-4)
        assert f"and the encoder {SMALL}" in Panel(annotator).html

    stored = json.loads(gzip.decompress(file.read_bytes()))
    assert (stored["format"], stored["encoder"]["revision"]) == (5, small.revision)
    for key, value in ("weight", -1), ("shift", "AAAA"), ("roles", 3):
        damaged = stored | {"encoder": stored["encoder"] | {key: value}}
        file.write_bytes(gzip.compress(json.dumps(damaged).encode()))
        with pytest.raises(AlhelpersError, match="cannot read a ranker"):
            Ranker.load(file)


def test_the_study_and_the_desk_take_it(small, known, tmp_path):
    study = Study(known, out=tmp_path, jobs=1, preset="quick", encoder=SMALL)
    accuracy = study.cross_validate()[0].groupby("model")["accuracy"].mean()
    assert accuracy["product"] > 85 and accuracy["config"] <= 50
    assert "encoder" in set(study.simulate(["thrift"], 1)["model"])
    assert "MiniLM" in study.name
    assert f"and the encoder {SMALL}" in str(alhelpers.suggest(known, jobs=1, encoder=SMALL))
    assert "with no encoder" in str(alhelpers.suggest(known, jobs=1))

    explanation = alhelpers.explain(known, 10, jobs=1, encoder=SMALL)
    odds = np.log(explanation.parses["product"][0] / explanation.parses["product"][1])
    assert explanation.features["effect"].sum() == pytest.approx(odds, rel=1e-4)
    assert "“hammer”" in set(explanation.features.query("model == 'encoder'")["words"])

    slipped = shutil.copytree(known, tmp_path / "slipped")
    table = slipped / "preference"
    table.write_text(table.read_text().replace("102@1@0", "102@1@1"))
    assert alhelpers.audit(slipped, jobs=1, encoder=SMALL).table["id"][0] == 2


def test_suggest_and_the_panel_take_one_only_if_asked(small, known, tmp_path, monkeypatch):
    def rankers(name, **given):
        with alhelpers.Annotator(known, tmp_path / name, jobs=1, **given) as annotator:
            return {alhelpers.suggest(known, jobs=1, **given).experts, annotator.advisor.experts}

    small.load()
    monkeypatch.setattr(pretrained, "DEFAULT", SMALL)
    assert all(said.endswith("with no encoder") for said in rankers("a"))
    monkeypatch.setenv("ALHELPERS_ENCODER", "default")
    assert all(said.endswith(f"the encoder {SMALL}") for said in rankers("b"))
    assert all(said.endswith("with no encoder") for said in rankers("c", encoder="none"))


def test_a_model_that_is_here_is_loaded_without_the_hub(small, serve, tmp_path):
    small.load()
    url = serve(tmp_path, requests := [])
    script = (
        f"from alworkbench.experts.encoder.pretrained import *; Encoder.named({SMALL!r}).load()"
    )
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"HF_ENDPOINT": url}, check=True
    )
    assert requests == []


def test_a_folder_runs_in_float32_and_needs_a_tokenizer_that_works(small, tmp_path, monkeypatch):
    import torch
    import transformers

    transformers.AutoModel.from_pretrained(SMALL).to(torch.bfloat16).save_pretrained(tmp_path)
    with pytest.raises(AlhelpersError, match="tokenizer"):
        Encoder.named(tmp_path).load()
    transformers.AutoTokenizer.from_pretrained(SMALL).save_pretrained(tmp_path)
    tokenizer, model, _ = pretrained._load(encoder := Encoder.named(tmp_path))
    assert model.dtype == torch.float32
    text, call = ("two words", ((0, 3), (4, 9))), type(tokenizer).__call__
    with (
        monkeypatch.context() as patch,
        pytest.raises(AlhelpersError, match="no vector for 'words'"),
    ):
        patch.setattr(type(tokenizer), "__call__", lambda self, _, **kw: call(self, ["two"], **kw))
        encoder.encode([text])
    assert encoder.encode([text])[0].any(axis=1).all()


def test_a_large_forest_is_scored_as_its_trees_would_be_in_a_list(small, tmp_path):
    write = partial(write_forests, text="w0 w1 w2 w3 w4 w5 w6")
    made = [rich(1, 501, 900), *(rich(seed, 2, 30) for seed in range(6))]
    path = write(tmp_path / "p", *((own.rows, udf(own.trees[0])) for own in made))
    lists = write(tmp_path / "q", *((own.rows, udf(own.trees[0])) for own in made[1:]))
    for corpus in path, lists:
        alhelpers.train(corpus, jobs=1, encoder=SMALL).save(tmp_path / "ranker")
        ranker = alhelpers.Ranker.load(tmp_path / "ranker")
        assert ranker.encoder.roles and len(ranker.rank(path, jobs=1).query("id == 1")) == 10
    # The texts are the same, so the forests' cells must give what the lists' do.
    renumbered = write(tmp_path / "r", *((own.rows, None) for own in [*made[1:], made[0]]))
    packed, listed = ranker.rank(renumbered, jobs=1).query("id < 7"), ranker.rank(lists, jobs=1)
    assert packed["probability"].to_numpy() == pytest.approx(listed["probability"], abs=1e-4)
    why = alhelpers.explain(path, 1, jobs=1, encoder=SMALL)
    first, second = why.parses["product"][:2]
    assert why.features["effect"].sum() == pytest.approx(np.log(first / second), abs=1e-3)


def test_forests_with_and_without_rivals(small, tmp_path):
    saved = '(root (0 rule1 0 0 1 (0 drip 0 0 1 ("drips"))))'
    path = write_forests(tmp_path / "p", (one_word([0, 1]), saved), (one_word([1]), None))
    ranker = alhelpers.train(path, jobs=1, encoder=SMALL)
    assert ranker.rank(path, jobs=1)["result"].tolist() == [1, 0, 0]
    alone = write_forests(tmp_path / "alone", (one_word([1]), None))
    assert ranker.rank(alone, jobs=1)["probability"].tolist() == [1]
    assert alhelpers.suggest(alone, jobs=1, encoder=SMALL).table.empty


@pytest.mark.filterwarnings("ignore:.*the ranker knows only")
def test_candidates_are_read_by_their_text(small):
    def table(pairs):
        return pd.DataFrame(
            {
                "item": k,
                "candidate": c,
                "text": "Eat:",
                "candidate_text": word,
                "right": word in FOODS,
            }
            | {"features": {"form": {"place": c}}}
            for k, words in enumerate(pairs)
            for c, word in enumerate(words[:: (-1) ** k])
        )

    known = table([(FOODS[0], FOODS[1], TOOLS[0]), *zip(FOODS[2:9], TOOLS[2:9], strict=True)])
    ranking = alhelpers.train(known, encoder=SMALL).rank(
        table(zip(FOODS[9:], TOOLS[9:], strict=True))
    )
    assert ranking.query("rank == 1")["result"].tolist() == [0, 1, 0]
    with pytest.raises(AlhelpersError, match="no candidate has a `candidate_text`"):
        alhelpers.train(known.drop(columns="candidate_text"), encoder=SMALL)


def test_a_text_is_encoded_once_and_to_its_end(small, monkeypatch):
    filler = "and then " * 700
    texts = [
        (f"{filler}{word}", ((0, 3), (len(filler), len(filler) + 5))) for word in ("bread", "knife")
    ]
    one, other = small.encode(texts)
    assert np.allclose(one[0], other[0], atol=0.01) and np.abs(one[1] - other[1]).max() > 0.5
    monkeypatch.delattr(Encoder, "_run")
    assert np.array_equal(small.encode(texts[1:])[0], other)


def test_a_folder_is_known_by_its_files(small, known, tmp_path):
    tokenizer, model, _ = pretrained._load(small)
    for part in tokenizer, model:
        part.save_pretrained(folder := tmp_path / "my model")
    ranker = alhelpers.train(known, jobs=1, encoder=folder)
    assert len(ranker.rank(known, jobs=1)) == 36
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(AlhelpersError, match="not those that the ranker was trained with"):
        ranker.rank(known, jobs=1)
    with pytest.raises(AlhelpersError, match="cannot load an encoder"):
        features_of(alhelpers.read_treebank(known), jobs=1, encoder=folder)


def test_no_hub_and_no_cached_model_is_one_line(known, tmp_path, serve):
    hub = {"HF_ENDPOINT": serve(tmp_path, []).rstrip("/"), "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = [sys.executable, "-m", "alhelpers", "train", f"--corpus={known}", "--encoder=default"]
    for more in {}, {"HF_HUB_OFFLINE": "1"}:
        environment = os.environ | hub | more | {"NO_PROXY": "127.0.0.1"}
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        (line,) = ran.stderr.splitlines()
        assert line.startswith(f"error: {pretrained.DEFAULT}: this is no folder")
