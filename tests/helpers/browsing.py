"""A site, walked in a real browser."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from lab import CHROMIUM
from playwright.sync_api import sync_playwright

from alworkbench.report import contents

NUMBERED = contents.numbered()
PAPER, ACE = "https://aclanthology.org/N04-1012/", "https://sweaglesw.org/linguistics/ace/"
LOOK = """async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  all("details").forEach((fold) => { fold.open = true; });
  const edge = document.documentElement.clientWidth;
  const hidden = all("thead").filter((head) => !head.getBoundingClientRect().height);
  const figures = all(".report img").filter((image) => !image.src.startsWith("data:"));
  return {
    links: all("a[href]").map((link) => link.href),
    ids: all("[id]").map((element) => element.id),
    faults: [
      ...(document.documentElement.scrollWidth > edge ? ["it scrolls sideways"] : []),
      ...all("svg").filter((t) => t.getBoundingClientRect().right > edge).map(() => "a cut tree"),
      ...hidden.map(() => "a table has lost its headings"),
      ...all("img").filter((image) => !image.naturalWidth).map((i) => `${i.src} is missing`),
      ...all("img").filter((image) => image.alt.length < 30).map((i) => `${i.src} has no alt`),
      ...figures.filter((image) => !image.closest("a")).map((i) => `${i.src} stays small`),
      ...all("figure").filter((f) => !f.querySelector("figcaption")).map(() => "no caption"),
    ],
  };
}"""


def only(monkeypatch, *numbers):
    """A site with these notebooks alone, for speed."""
    some = [notebook for notebook in NUMBERED if notebook.name.partition("-")[0] in numbers]
    monkeypatch.setattr(contents, "numbered", some.copy)


def faults(site, width):
    """Dead links, overflows, bare figures and requests that leave the folder, on any page."""
    found, seen, requests = [], {}, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        for file in sorted(site.glob("**/*.html")):
            page.goto(file.as_uri())
            seen[file] = page.evaluate(LOOK)
        browser.close()
    assert seen
    for file, own in seen.items():
        found += [(file, fault) for fault in own["faults"]]
        for link in set(own["links"]) - {PAPER, ACE}:
            target, anchor = _file(link), unquote(urlsplit(link).fragment)
            there = target.is_relative_to(site) and target.is_file()
            if not there or (anchor and anchor not in seen[target]["ids"]):
                found.append((file, f"{link} is dead"))
    return found + [
        (url, "leaves")
        for url in requests
        if url[:5] != "data:" and not _file(url).is_relative_to(site)
    ]


def _file(url):
    parts = urlsplit(url)
    return Path(unquote(parts.path)) if parts.scheme == "file" else Path(url)
