"""How much faster two one-core workers decode than one. It needs two idle cores."""

from sqlalchemy import func, select

from benchmarks.deployment import Deployment, parser, stack
from benchmarks.harness import fresh, print_table
from gleaner.synthetic import write_corpus
from gleaner_store import ledger
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.projects import ProjectRow


def decoding_seconds(site: Deployment) -> tuple[float, float, int]:
    """From when the pool's shards are planned until the last is stored; their CPU time; their number."""
    with site.store.writing() as session:
        ledger.forget_steps(session, session.scalars(select(ProjectRow.id).filter_by(name="p")).one())
    job_id = site.succeeded(site.start_round("p", rounds=0))["id"]
    is_shard = (JobRow.parent_id == job_id, JobRow.request["step"].as_string() == "decode")
    times = func.min(JobRow.created_at), func.max(JobRow.finished_at)
    figures = *times, func.sum(JobRow.result["cpu_seconds"].as_float()), func.count(JobRow.id)
    began, ended, cpu_seconds, shards = (site.read(select(own).where(*is_shard)) for own in figures)
    return (ended - began).total_seconds(), cpu_seconds, shards


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--pool-minutes", type=float, default=80, help="of the synthetic corpus")
    arguments.add_argument("--times", type=int, default=3, help="the quickest counts")
    options = arguments.parse_args()
    folder, corpus = fresh(options.work), options.corpus or options.work / "corpus"
    if not options.corpus:
        write_corpus(corpus, seed_seconds=90, dev_seconds=40, pool_seconds=60 * options.pool_minutes)
    # With no cache, every run reads its audio and computes its features, as a first one does.
    with stack(options.stack) as cluster, Deployment(folder, cluster, cores=1, cache_gb=0) as site:
        site.serve(workers=0)
        site.worker("first")
        second = site.worker("second")
        site.add_project("p", corpus)
        site.succeeded(site.start_round("p", rounds=0))  # It trains the model, and both load their kernels.
        two, lines = [decoding_seconds(site) for _ in range(options.times)], site.outcome("p")
        second.terminate()
        second.wait()
        one = [decoding_seconds(site) for _ in range(options.times)]
        is_same = site.outcome("p") == lines
    seconds = [f"{wall:.1f} ({cpu:.1f} of CPU)" for wall, cpu, _ in (min(one), min(two))]
    print_table(
        ["Stack", "Shards", "One worker, s", "Two workers, s", "Ratio", "Same transcripts"],
        [[options.stack, one[0][2], *seconds, f"{min(one)[0] / min(two)[0]:.2f}", is_same]],
    )


if __name__ == "__main__":
    main()
