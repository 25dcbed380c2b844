"""A stand-in for ACE 0.9.34 that replays a profile, and fails in the ways that ACE does.

Its "grammar" is JSON: {"parses": {text: [result, ...]}, "faults": {text: fault}, "log": file}.
It may also have "needs", options without which nothing parses, and "ranked", which reverses.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

ERRORS = {
    "ram": ("ran out of RAM while unpacking", "NOTE: hit RAM limit while unpacking"),
    "timeout": ("timeout, ran out of time while unpacking", "NOTE: out of time while unpacking"),
    "gap": ("post-reduction lexical gap", "NOTE: post reduction gap"),
}


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def results_of(results, options):
    shown = []
    for number, result in enumerate(results[: int(options[options.index("-n") + 1])]):
        # Like ACE's, and unlike a published profile's: ids, scores and token structures.
        derivation = re.sub(
            r"\(0 (\S+) 0 ", rf"({number + 7} \1 -{number}.5 ", result["derivation"]
        )
        derivation = derivation.replace('")', '" 4 "token [ +FROM \\"0\\" ]")')
        tree = f" {derivation.split()[0]} {result['tree']})"
        fields = {"derivation": f" {derivation}", "mrs": result["mrs"], "tree": tree}
        pairs = " ".join(f"(:{key} .{quoted(value)})" for key, value in fields.items())
        shown.append(f"((:result-id . {number}) {pairs} (:flags ((:ascore . -{number}.5))))")
    return f"(:results . ({''.join(shown)})) (:readings . {len(shown)})"


def answer(text, grammar, options):
    results, fault = grammar["parses"].get(text, []), grammar["faults"].get(text)
    if not set(grammar.get("needs", [])) <= set(options):
        results = []
    if grammar.get("ranked"):
        results = results[::-1]
    output = f"(:ninputs . 1) (:p-input . {quoted(text)}) "
    output += "(:readings . 0)" if fault == "gap" else results_of(results, options)
    if fault in ERRORS:
        output += f' (:error . "{ERRORS[fault][0]}")'
        print(ERRORS[fault][1], f"NOTE: ignoring `{text}'", sep="\n", file=sys.stderr, flush=True)
    elif fault == "crash":
        print(output[: len(output) // 2], end="", flush=True)
        os._exit(134)
    elif fault == "fade":  # the output closes first, and the process ends a little later
        os.close(1)
        time.sleep(0.05)
        os._exit(134)
    elif fault == "hang":
        time.sleep(60)
    if fault == "undecoded" or not (text.isascii() or "UTF-8" in os.environ.get("LC_ALL", "")):
        return "(:copies . 0) (:readings . 0) \n\n"  # and only one empty line
    return f"{output}\n\n\n"


def main(options):
    if "-V" in options:
        print("ACE version 0.9.34")
        return
    try:
        grammar = json.loads(Path(options[options.index("-g") + 1]).read_bytes())
    except ValueError:
        sys.exit("not a grammar image")
    assert {"--udx", "--rooted-derivations", "--tsdb-stdout", "--report-labels"} <= set(options)
    print('NOTE: tsdb run: (:application . "answer") (:grammar . "Replay (1)")', flush=True)
    for line in sys.stdin:
        with Path(grammar["log"]).open("a") as log:
            log.write(line)
        print(answer(line.strip(), grammar, options), end="", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
