"""Inference on packed forests, beside a plain enumeration of their trees."""

from collections import Counter, defaultdict
from random import Random

import numpy as np
import pandas as pd
import pytest
from forests import TYPES, meets, rich, write_forests
from scipy import special

from alhelpers import AlhelpersError, read_treebank
from alhelpers.features import configurations
from alhelpers.parses.parse import Parse
from alhelpers.parses.trees import read_derivation, retyped
from alworkbench.corpus import forests
from alworkbench.corpus.annotations import Decision, read_annotations
from alworkbench.corpus.discriminants import chains
from alworkbench.corpus.forests import Forest, Unlisted, stream_forests
from alworkbench.corpus.profile import Profile
from alworkbench.corpus.results import preferred_derivations
from alworkbench.corpus.saves import read_saves
from alworkbench.corpus.sections import find_profiles
from alworkbench.experts.encoder.roles import roles_at_site, roles_in_tree
from alworkbench.experts.forests import inference, sites
from alworkbench.experts.forests.distribution import ForestDistribution
from alworkbench.experts.forests.hypergraph import Hypergraph, join
from alworkbench.experts.forests.unfolding import unfold
from alworkbench.treebanker.ace.model import ace_of_hyperedge, local_trees


def read(folder, seeds):
    made = [rich(seed) for seed in seeds]
    path = write_forests(folder / "p", *((forest.rows, None) for forest in made))
    for number, forest in stream_forests(Profile(path, "p")):
        yield forest, [retyped(tree, TYPES) for tree in made[number - 1].trees]


def some_decisions(trees, rng):
    """Of every kind, and some of them over a span that is no phrase."""
    tree, found = rng.choice(trees), []
    for _ in range(rng.randrange(3)):
        (start, end), chain = rng.choice(list(chains(rng.choice([tree, *trees[:1]])).items()))
        node, end = rng.choice(chain), end + (rng.random() < 0.1)
        whole = Decision(1, 7, "@".join(own.label for own in chain), start, end)
        part = Decision(rng.randint(1, 4), 3 if node.children else 2, node.label, start, end)
        found.append(rng.choice([whole, part, part, part._replace(kind=5)]))
    return found


def check(forest, trees, types, rng):
    """Scores come from random weights for config's features, so its ancestors are tested too."""
    unfolded, kinds, parts = unfold(forest, types, None)
    weights, graph = defaultdict(lambda: rng.gauss(0, 1)), unfolded.graph
    scores = np.array([sum(weights[name] for name in sites.config(c)) for c in kinds])
    decisions, allowed = some_decisions(trees, rng), np.ones(len(unfolded.spans), bool)
    for decision in decisions:
        allowed &= unfolded.keeping(decision._replace(key=decision.key.upper()))
    left = [t for t in trees if all(meets(t, d.kind, d.state, *d[2:]) for d in decisions)]
    for own, site in (graph, unfolded.site), unfolded.coarse:
        assert inference.count_trees(own, allowed[site])[0] == len(left)
    belief = ForestDistribution(
        [unfolded], graph, np.where(allowed[unfolded.site], scores[parts], -np.inf)
    )
    ranked = [(s - belief.log_z[0], path) for s, path in inference.best_first(graph, belief.scores)]
    assert sorted(unfolded.tree(path) for _, path in ranked) == sorted(left)
    if not left:
        assert belief.log_z == -np.inf
        return
    order = [unfolded.tree(path) for _, path in ranked]
    plain = np.array([sum(weights[name] for name in configurations(tree)) for tree in order])
    p, marginals = special.softmax(plain), np.zeros(graph.size)
    for (_, path), own in zip(ranked, p, strict=True):
        marginals[list(path)] += own
    assert np.all(np.diff(plain) < 1e-9)
    assert np.exp([log_p for log_p, _ in ranked]) == pytest.approx(p)
    assert belief.log_z == pytest.approx(special.logsumexp(plain))
    assert belief.marginals == pytest.approx(marginals)
    assert belief.entropy() == pytest.approx(special.entr(p).sum(), abs=1e-9)
    assert belief.top() == pytest.approx(p[0])
    tied = np.isclose(plain, plain[0], rtol=0, atol=1e-9)
    for k in 0, -1:
        assert belief.credit([Unlisted(order[k])]) == pytest.approx(tied[k] / tied.sum())


@pytest.mark.parametrize("seed", range(4))
def test_every_quantity_on_random_forests_under_random_decisions(tmp_path, seed):
    for forest, trees in read(tmp_path, range(25 * seed, 25 * seed + 25)):
        check(forest, trees, TYPES, Random(len(trees)))


def test_every_quantity_on_the_spanish_forests(shared, sample):
    for profile in sample(find_profiles(shared / "forests/spanish"), 2):
        for number, forest in stream_forests(profile):
            if 0 < forest.count <= 500:
                trees = [Parse(result).derivation for result in forest.results()]
                check(forest, trees, None, Random(number))


@pytest.mark.parametrize("name", ["ecommerce", "tourism", "indonesian"])
def test_the_counts_of_the_large_forests(shared, sample, name):
    folder, found = shared / f"forests/{name}-large", {}
    for profile in sample(find_profiles(folder), 1):
        saves = read_saves(profile, True)
        gold = preferred_derivations(profile, read_annotations(profile))
        for number, forest in stream_forests(profile, set(sample(sorted(gold), 8))):
            unfolded = unfold(forest, profile.types, None)[0]
            kept = [unfolded.keeping(d) for d in saves[number][-1].all_decisions]
            masks = np.ones(len(unfolded.spans), bool), np.all(kept, axis=0)
            found[number] = [
                inference.count_trees(unfolded.graph, mask[unfolded.site])[0] for mask in masks
            ]
            path = unfolded.path_of(Unlisted(read_derivation(forest.find(gold[number]))))
            assert masks[1][unfolded.site[path]].all()
    counts = pd.read_csv(folder / "counts.tsv", sep="\t", index_col="parse-id")
    expected = counts.loc[list(found), ["trees", "trees_left_by_decisions"]].T.to_dict("list")
    assert len(found) >= 8 and found == expected


def test_a_list_has_the_features_of_its_parses_in_their_order(tmp_path):
    for _, trees in read(tmp_path, range(15)):
        trees = [trees[0], *trees[:20], trees[-1].children[0]]  # a twin, and one with no root
        unfolded, kinds, parts = unfold(Forest.of_trees(trees), None, None, True)
        words, each = [""] * (2 + trees[-1].end), list(unfolded.sites())
        for place, tree in enumerate(trees):
            path = unfolded.path_of(place)
            own = [kinds[k] for k in parts[path]]
            assert unfolded.tree(path) == tree
            assert Counter(n for c in own for n in sites.config(c)) == Counter(configurations(tree))
            cells = (cell for k in unfolded.site[path] for cell in roles_at_site(each[k], words))
            assert Counter(cells) == Counter(roles_in_tree(tree))
            for_ace = (n for names, _ in local_trees(tree) for n in names if n[1] != "3")
            assert Counter(n for c in own for n in ace_of_hyperedge(c)) == Counter(for_ace)


def test_a_yes_beyond_the_sentence_keeps_no_tree(tmp_path):
    ((forest, trees),) = read(tmp_path, [0])
    top, unfolded = trees[0].children[0], unfold(forest, TYPES, None)[0]
    assert not unfolded.keeping(Decision(1, 3, top.label, 0, top.end + 1)).any()


def test_sentences_together_answer_as_each_alone(tmp_path):
    each = [unfold(forest, TYPES, None)[0] for forest, _ in read(tmp_path, range(8))]
    graph = join([own.graph for own in each])
    belief = ForestDistribution(each, graph, np.random.default_rng(0).normal(0, 300, graph.size))
    for question in ForestDistribution.entropy, ForestDistribution.top, ForestDistribution.best:
        assert question(belief) == pytest.approx(np.hstack([*map(question, belief.each())]))
    assert (
        len({*ForestDistribution(each, graph, -belief.scores).best().tolist()} & {*belief.best()})
        < 8
    )


def test_a_count_beyond_the_floats_is_exact():
    """Each of 70 nodes has three hyperedges to the one below."""
    first_tail = np.append(np.zeros(3), np.arange(208))
    arrays = np.arange(0, 211, 3), first_tail, np.arange(69).repeat(3), [69]
    graph = Hypergraph(*(np.array(own, np.int32) for own in arrays))
    count, shares = inference.count_trees(graph, np.arange(210) != 0)
    assert count == 2 * 3**69
    assert inference.outside(graph, shares) == pytest.approx([0, 0.5, 0.5] + [1 / 3] * 207)


def test_a_forest_over_the_limit_is_refused_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(forests, "MAX_EDGES", 5)
    monkeypatch.delattr(forests, "Forest")
    with pytest.raises(AlhelpersError, match=r"edge: parse 1 has \d+ edges, and the limit is 5"):
        read_treebank(write_forests(tmp_path / "p", (rich(0).rows, None)))
