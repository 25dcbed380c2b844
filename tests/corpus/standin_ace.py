"""A stand-in for ACE that replays a profile, in the protocol that `delphin.ace` reads.

Its "grammar" is JSON: {"parses": {text: [result, ...]}, "faults": {text: fault}, "log": file}.
"""

import json
import os
import re
import sys
import time
from pathlib import Path


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def answer(results, options):
    shown = []
    for number, result in enumerate(results[: int(options[options.index("-n") + 1])]):
        # Like ACE's, and unlike a published profile's: ids, scores and token structures.
        derivation = re.sub(r"\(0 (\S+) 0 ", rf"({number + 7} \1 -1.5 ", result["derivation"])
        derivation = derivation.replace('")', '" 4 "token [ +FROM \\"0\\" ]")')
        if "--udx" not in options:
            derivation = re.sub(r"@\S+", "", derivation)
        if "--rooted-derivations" not in options:
            derivation = derivation[derivation.index("(", 1) : -1]
        fields = {"derivation": derivation, "mrs": result["mrs"]}
        if "--report-labels" in options:
            fields["tree"] = result["tree"]
        pairs = " ".join(f"(:{key} . {quoted(value)})" for key, value in fields.items())
        shown.append(f"((:result-id . {number}) {pairs})")
    return f"(:results . ({' '.join(shown)})) (:readings . {len(shown)})"


def main(options):
    if "-V" in options:
        print("ACE version 0.9.34")
        return
    try:
        grammar = json.loads(Path(options[options.index("-g") + 1]).read_bytes())
    except ValueError:
        sys.exit("not a grammar image")
    print('NOTE: tsdb run: (:application . "answer") (:grammar . "replay")', flush=True)
    for line in sys.stdin:
        text = line.strip()
        with Path(grammar["log"]).open("a") as log:
            log.write(line)
        output, fault = (
            answer(grammar["parses"].get(text, []), options),
            grammar["faults"].get(text),
        )
        if fault == "crash":
            print(output[: len(output) // 2], end="", flush=True)
            os._exit(11)
        elif fault == "fade":  # the output closes first, and the process ends a little later
            os.close(1)
            time.sleep(0.05)
            os._exit(11)
        elif fault == "hang":
            time.sleep(60)
        elif fault == "ram":
            print("NOTE: hit RAM limit while unpacking", file=sys.stderr, flush=True)
        elif fault == "timeout":
            output += ' (:error . "timed out")'
        print(output + "\n\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
