"""How much faster two one-core workers decode than one. It needs two idle cores."""

import statistics
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.deployment import Deployment, files_in, parser, stack
from benchmarks.harness import fresh, print_table
from gleaner.synthetic import write_corpus
from gleaner_store.tables.jobs import JobRow


def decoding_seconds(site: Deployment, project: str, model: bytes, pool: Path) -> tuple[float, int]:
    """From when the pool's shards are planned until the last is stored, and how many there are."""
    site.add_project(project)
    site.ask("POST", f"/projects/{project}/models", files={"file": ("seed.model", model)})
    site.succeeded(site.upload(project, "pool", files_in(pool)))
    job_id = site.succeeded(site.start_round(project, rounds=0))["id"]
    is_shard = (JobRow.parent_id == job_id, JobRow.request["step"].as_string() == "decode")
    began, ended, shards = (
        site.read(select(own).where(*is_shard))
        for own in (func.min(JobRow.created_at), func.max(JobRow.finished_at), func.count(JobRow.id))
    )
    return (ended - began).total_seconds(), shards


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--pool-minutes", type=float, default=60, help="of the synthetic corpus")
    arguments.add_argument("--times", type=int, default=2)
    options = arguments.parse_args()
    folder, corpus = fresh(options.work), options.corpus or options.work / "corpus"
    if not options.corpus:
        write_corpus(corpus, seed_seconds=90, dev_seconds=40, pool_seconds=60 * options.pool_minutes)
    # With no cache, every run reads its audio and computes its features, as a first one does.
    with stack(options.stack) as cluster, Deployment(folder, cluster, cores=1, cache_gb=0) as site:
        site.serve(workers=0)
        site.worker("first")
        site.add_project("seed")
        for role, name in {
            "seed": "seed",
            "dev": "dev",
            "text": "text.txt",
            "lexicon": "lexicon.txt",
        }.items():
            if (corpus / name).exists():
                site.upload("seed", role, files_in(corpus / name))
        model_id = site.succeeded(site.start_round("seed", rounds=0))["result"]["model_id"]
        model = site.api.get(f"/v1/projects/seed/models/{model_id}/file").content
        pool = corpus / "pool"
        one = [decoding_seconds(site, f"one-{run}", model, pool) for run in range(options.times)]
        site.worker("second")
        site.wait_for_workers(2)
        decoding_seconds(site, "warm-up", model, pool)  # The first worker has loaded its kernels too.
        two = [decoding_seconds(site, f"two-{run}", model, pool) for run in range(options.times)]
        is_same = site.outcome("one-0") == site.outcome("two-0")
    alone, together = (statistics.mean(seconds for seconds, _ in runs) for runs in (one, two))
    print_table(
        ["Stack", "Shards", "One worker, s", "Two workers, s", "Ratio", "Same transcripts"],
        [[options.stack, one[0][1], f"{alone:.1f}", f"{together:.1f}", f"{alone / together:.2f}", is_same]],
    )


if __name__ == "__main__":
    main()
