"""The errors at the head of a server's review queue against its pool's, and what correcting them teaches."""

import sys
from collections.abc import Iterable
from typing import Any

from benchmarks.deployment import Deployment, parser, stack
from benchmarks.harness import fresh, pool_truth, print_table
from gleaner_engine.card import Score
from gleaner_engine.selection.error_rates import score

TARGET = 1.5
HEADS = (20, 50, 100)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--by", choices=["wer", "cer"], default="wer", help="the error to hold to the target"
    )
    arguments.add_argument("--correct", type=int, default=0, help="correct so many lines, and run a round")
    given = arguments.parse_args()
    truth = pool_truth(given.corpus)

    def errors(lines: Iterable[Any]) -> Score:
        return score((truth[line["audio"]], line["text"].split()) for line in lines)

    with stack(given.stack) as cluster, Deployment(fresh(given.work), cluster) as site:
        site.serve(workers=site.store.settings.cores)
        site.add_project("p", given.corpus)
        site.succeeded(site.start_round("p", rounds=0))
        heard = site.outcome("p")[1]
        pool = errors({"audio": own[0], "text": " ".join(w["word"] for w in own[2])} for own in heard)
        queue = site.ask("GET", "/projects/p/review", params={"limit": max(*HEADS, given.correct)})["items"]
        heads = {f"The first {count}": errors(queue[:count]) for count in HEADS}
        print_table(
            ["Lines", "WER", "CER", "Times the pool's"],
            (
                [
                    name,
                    f"{own.wer:.1f}",
                    f"{own.cer:.1f}",
                    f"{own.wer / pool.wer:.2f} / {own.cer / pool.cer:.2f}",
                ]
                for name, own in ({"The pool": pool} | heads).items()
            ),
        )
        is_met = all(getattr(own, given.by) >= TARGET * getattr(pool, given.by) for own in heads.values())
        if given.correct:
            is_met &= learns_from(site, queue[: given.correct], truth)
    sys.exit(int(not is_met))


def learns_from(site: Deployment, lines: list[Any], truth: dict[str, list[str]]) -> bool:
    before = site.ask("GET", "/projects/p/models")["items"][-1]
    for line in lines:
        text = " ".join(truth[line["audio"]])
        body = {"text": text} if text else {"mark": "not-speech"}
        site.ask("PUT", f"/utterances/{line['id']}/transcript", json=body)
    print("\nThe advice:", site.ask("GET", "/projects/p/overview")["advice"])
    site.succeeded(site.start_round("p", rounds=0))
    after = site.ask("GET", "/projects/p/models")["items"][-1]
    print(f"After correcting {sum(line['end'] - line['start'] for line in lines):.1f} s:\n")
    rows = (
        [own["version"], own["human_seconds"], own["dev"]["wer"], own["dev"]["cer"]]
        for own in (before, after)
    )
    print_table(["Model", "`human_seconds`", "Dev WER", "Dev CER"], rows)
    return bool(after["human_seconds"] > before["human_seconds"])


if __name__ == "__main__":
    main()
