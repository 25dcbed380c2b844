"""What a reader must know about a corpus before trusting a result on it."""

from collections.abc import Mapping
from html import escape
from typing import Any

# The fingerprints of the two reparsed corpora that data/README.md describes.
VERBMOBIL, ECOMMERCE = "c336ddeff5c59363", "49d7d55073e291b1"
_REDWOODS = [
    "The annotations are the Redwoods treebank's (Oepen et al., 2002), made by Dan Flickinger for "
    "the 2025 English Resource Grammar. The paper used a much earlier Redwoods, so this replicates "
    "its study and does not rerun it.",
    "Competing parses were recovered by parsing again, up to 15 tokens and 500 parses. Today's "
    "grammar finds more readings, so the sentences that fit are shorter than the paper's.",
    "The parser's lexicon was cut down to entries seen in preferred trees. The full one would add "
    "rivals, and would probably lower every accuracy.",
    "Costs are the annotator's real decisions, but they were made on larger forests and under "
    "several versions of the grammar. The parses studied here might need fewer.",
    "Many sentences recur word for word (26% of test sentences in verbmobil, 10% in ecommerce), "
    "which flatters accuracy. Table 1 gives it without them too.",
    "Some recovered MRSs are ill-formed (about 8% in verbmobil, 2% in ecommerce) or keep a "
    "placeholder predicate, which adds noise to conglom.",
]
_DEMO = [
    "A program wrote these sentences from a toy grammar, and simulated their annotator. The "
    "results show that the code runs, and say nothing about the paper. `make redwoods` builds a "
    "real corpus, and `make report` shows the committed results on real data."
]
_OTHER = [
    "Results hold for this corpus's grammar, annotators and limit on parses. If it was parsed "
    "again, its decisions were recorded on another forest than the one studied."
]


def limits(provenance: Mapping[str, Any]) -> list[str]:
    if provenance["demo"]:
        return _DEMO
    return _REDWOODS if provenance["fingerprint"] in (VERBMOBIL, ECOMMERCE) else _OTHER


def footer(provenance: Mapping[str, Any]) -> str:
    """The limits and the provenance, as HTML."""
    points = "".join(f"<li>{escape(limit)}</li>" for limit in limits(provenance))
    facts = {key: provenance[key] for key in ("corpus", "fingerprint", "preset", "seed")}
    facts |= provenance["parameters"] | provenance["versions"]
    record = " · ".join(f"{key}: {value}" for key, value in facts.items())
    return f"<h2>Limits of this corpus</h2><ul>{points}</ul><p><small>{escape(record)}</small></p>"
