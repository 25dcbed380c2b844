"""Links from a page's text to the terms of docs/glossary.md."""

import functools
import re

from alworkbench import paths

_TAG = re.compile(r"(<(/?)(\w+)[^>]*>)")
_PLAIN = {
    "a",
    "code",
    "pre",
    "svg",
    "math",
    "style",
    "summary",
    "h1",
    "h2",
    "h3",
    "em",
    "i",
    "table",
}


@functools.cache
def terms() -> list[str]:
    """Each is a heading there."""
    return re.findall(r"^### (.+)", paths.shipped("docs/glossary.md").read_text("utf-8"), re.M)


def linked(html: str, glossary: str) -> str:
    """Link each term where it first stands in the page's running text."""
    any_term = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, terms()))})s?(?![\w-])", re.I)
    parts, depth, seen = _TAG.split(html), 0, set[str]()

    def link(match: re.Match) -> str:
        if (anchor := match[1].lower().replace(" ", "-")) in seen:
            return match[0]
        seen.add(anchor)
        return f'<a class="term" href="{glossary}#{anchor}">{match[0]}</a>'

    done = [parts[0]]
    for tag, closes, name, text in zip(*(parts[k::4] for k in (1, 2, 3, 4)), strict=True):
        if name in _PLAIN:
            depth += -1 if closes else 1
        done += [tag, text if depth else any_term.sub(link, text)]
    return "".join(done)
