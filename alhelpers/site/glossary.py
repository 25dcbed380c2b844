"""The terms of `glossary.toml`: a page of them, and links to it from all other text."""

import re
import tomllib
from html import escape
from importlib.resources import files

_FILE = tomllib.loads(files(__package__).joinpath("glossary.toml").read_text("utf-8"))
GROUPS: dict[str, dict[str, list[str]]] = {g["name"]: g["terms"] for g in _FILE["group"]}
_TERMS = {term: entry for terms in GROUPS.values() for term, entry in terms.items()}
_ANY = re.compile(
    rf"(?<![\w-])(?:{'|'.join(f'({pattern})' for pattern, _ in _TERMS.values())})(?![\w-])", re.I
)
_TAG = re.compile(r"(<(/?)(\w+)[^>]*>)")
_PLAIN = {"a", "code", "pre", "svg", "style", "summary", "h1", "h2", "h3", "em", "i"}
_BLOCKS = {"p", "li", "td", "th", "caption", "figcaption"}


def anchor(term: str) -> str:
    return term.lower().replace(" ", "-")


def page() -> str:
    """In Markdown."""
    parts = ["# Glossary\n"]
    for group, terms in GROUPS.items():
        entries = (
            f'<dt id="{anchor(term)}">{term}</dt><dd>{escape(meaning)}</dd>'
            for term, (_, meaning) in terms.items()
        )
        parts.append(f"<h2>{group}</h2><dl>{''.join(entries)}</dl>")
    return "\n".join(parts)


def linked(html: str) -> str:
    """Link each term, where it first stands in a paragraph or a cell."""
    parts, depth, seen, terms = _TAG.split(html), 0, set[str](), list(_TERMS)

    def link(match: re.Match) -> str:
        if match[0].lower() in seen:
            return match[0]
        seen.add(match[0].lower())
        term = terms[(match.lastindex or 1) - 1]
        return f'<a class="term" href="glossary.html#{anchor(term)}">{match[0]}</a>'

    done = [parts[0]]
    for tag, closes, name, text in zip(*(parts[k::4] for k in (1, 2, 3, 4)), strict=True):
        if name in _PLAIN:
            depth += -1 if closes else 1
        elif name in _BLOCKS:
            seen.clear()
        done += [tag, text if depth else _ANY.sub(link, text)]
    return "".join(done)
