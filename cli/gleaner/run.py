"""`gleaner run`: the whole job without a server."""

import gc
import json
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from gleaner.hypotheses import with_hypotheses
from gleaner.inputs import MOST_LISTED, Inputs, read_inputs
from gleaner.kept_corpus import keep, note_recordings
from gleaner.local_runner import LocalRunner
from gleaner.out_folder import EXTRAS, OUTPUTS, OutFolder
from gleaner.sources import mapping_lines, read_sources
from gleaner.terminal import listed, say
from gleaner.transcripts import lines_in_order
from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs, Digest, read_blob
from gleaner_engine.corpus.batch import Entry, Rejection
from gleaner_engine.corpus.keeping import keeping_in
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.report import Report
from gleaner_engine.corpus.utterance import Corpus, Span
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache_settings import cache_budget_bytes, cache_dir
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.language.phone_map import PhoneMap
from gleaner_engine.lines import pool_line
from gleaner_engine.recipes.catalog import execute, run_recipe
from gleaner_engine.recipes.outcome import SEED_MODEL, Outcome, Version
from gleaner_engine.recipes.parameters import Parameters
from gleaner_engine.recipes.runner import Json, Workspace
from gleaner_engine.recipes.source_parameters import CROSS_LANGUAGE, Source
from gleaner_engine.selection.decision import Decision
from gleaner_engine.transcript import Hypothesis
from gleaner_engine.unit_search.plots import plots

_ENTRIES_AT_ONCE = 2000


@dataclass
class _Tally:
    utterances: int = 0
    seconds: float = 0
    selected_utterances: int = 0
    selected_seconds: float = 0


def run_job(inputs: Inputs, recipe: str, parameters: Parameters, folder: Path, threads: int) -> None:
    out = OutFolder(folder)
    blobs = FolderBlobs(out.state / "blobs")
    workspace = Workspace(blobs, cache_dir(), cache_budget_bytes(), threads, lambda _: None)
    with out.claimed(), keeping_in(workspace.cache_dir, workspace.cache_budget_bytes) as keeping:
        wall, cpu = time.perf_counter(), _cpu_seconds()
        outputs = [out.path / name for name in (*OUTPUTS, *EXTRAS)]
        start, sources = _roles(read_sources(inputs.sources, blobs), inputs, recipe, parameters)
        read = read_inputs(inputs, blobs, out.scratch, threads, outputs, keeping)
        normalise = Normaliser(inputs.options.normalising)
        read = with_hypotheses(read, inputs.hypotheses, normalise, blobs, out.scratch)
        rejected, reports = read.rejected, read.reports
        recordings = note_recordings(read, blobs)
        reading = {"cpu_seconds": _cpu_seconds() - cpu, "wall_seconds": time.perf_counter() - wall}
        # Said before training, so that the user may stop and mend them.
        _say_list("Refused", [Rejection(f"{own.file} ({role})", own.reason) for role, own in rejected])
        _say_list("Notes", read.remarks)
        # Nothing is held for each file while the recipe runs.
        corpus, entries = artifacts.save(blobs, Corpus, read.corpus), _set_aside(read.entries, out.scratch)
        del read
        gc.collect()  # It also empties Python's free lists, which would pin that memory.

        runner = LocalRunner(out.state / "done", workspace, execute)
        outcome = run_recipe(runner, recipe, parameters, corpus, start, sources)

        out.remove("report.json")  # While it is there, the other files belong with it.
        seed = next((own for own in outcome.versions if own.name == SEED_MODEL), outcome.versions[0])
        out.write("seed.model", [read_blob(blobs, seed.model)])
        out.write("final.model", [read_blob(blobs, outcome.final)])
        tally = _Tally()
        given = list(entries)
        # Speech that a transcript lacks joins the pool.
        heard = [own.utterance for role in ("pool", "seed", "dev") for own in given if own.role == role]
        out.write("pool.jsonl", lines_in_order(heard, _results(outcome, blobs, tally), out.scratch))
        out.write_extras(_extras(outcome.report))
        keep(out, inputs, recordings, given, outcome, blobs)
        report = outcome.report | {
            "versions": [_describe(version, outcome) for version in outcome.versions],
            "transcripts": asdict(tally),
            "rejected": [asdict(rejection) | {"role": role} for role, rejection in rejected],
            "reading": reading,
            "batches": artifacts.to_json(list[Report], reports),
        }
        out.write("report.json", [json.dumps(report, ensure_ascii=False, indent=2).encode(), b"\n"])
    if "sources" in outcome.report:
        say(
            *(
                line.expandtabs()
                for line in mapping_lines(outcome.report["sources"], PhoneMap(parameters.phone_map))
            )
        )
    _summarise(outcome, tally, len(rejected), folder)


def _set_aside(entries: Sequence[Entry], scratch: Path) -> Iterator[Entry]:
    """They wait on the disk until they are asked for."""
    blobs, starts = FolderBlobs(scratch / "entries"), range(0, len(entries), _ENTRIES_AT_ONCE)
    parts = [artifacts.save(blobs, list[Entry], list(entries[at : at + _ENTRIES_AT_ONCE])) for at in starts]
    return (entry for part in parts for entry in artifacts.load(blobs, list[Entry], part))


def _cpu_seconds() -> float:
    """With that of the processes that shared the reading."""
    return sum(os.times()[:4])


def _roles(
    given: Sequence[Source], inputs: Inputs, recipe: str, parameters: Parameters
) -> tuple[Digest | None, Sequence[Source]]:
    """The model to start from, and those that count as other languages'."""
    if getattr(parameters, "sources", ()):
        raise InputError("`sources` names a server's models. On the command line, give each as --source.")
    is_jury = getattr(parameters, "confidence", None) == "a-stabil"
    if not given or recipe == CROSS_LANGUAGE or (is_jury and inputs.seed):
        return None, given
    if len(given) > 1 and not is_jury:
        raise InputError(
            f"The {recipe} recipe starts from one model, of the pool's own language. "
            f"Give one --source, or choose --recipe {CROSS_LANGUAGE}."
        )
    return given[0].model, given[1:]


def _extras(report: Json) -> dict[str, str]:
    queries = "".join(f"{query}\n" for query in report.get("search_queries", ()))
    return plots(report) | ({"queries.txt": queries} if queries else {})


def _results(outcome: Outcome, blobs: Blobs, tally: _Tally) -> Iterator[tuple[Span, Json]]:
    thresholds = outcome.promise.thresholds(outcome.max_error)
    for shard in outcome.shards:
        hypotheses = artifacts.load(blobs, list[Hypothesis], shard.hypotheses)
        decisions = artifacts.load(blobs, list[Decision], shard.decisions)
        for hypothesis, decision in zip(hypotheses, decisions, strict=True):
            tally.utterances += 1
            tally.seconds += hypothesis.utterance.span.seconds
            line = pool_line(hypothesis, decision, thresholds)
            line |= {} if outcome.promise.is_calibrated else {"calibrated": False}
            if line["selected"]:
                tally.selected_utterances += 1
                tally.selected_seconds += hypothesis.utterance.span.seconds
            yield hypothesis.utterance.span, line


def _describe(version: Version, outcome: Outcome) -> Json:
    dev = version.dev
    return {
        "name": version.name,
        "model": version.model,
        "dev": dev and {"wer": dev.wer, "cer": dev.cer, **asdict(dev)},
        "human_seconds": version.card.human_seconds,
        "machine_seconds": version.card.machine_seconds,
        "promoted": version.promoted,
        "final": version.model == outcome.final,
    }


def _summarise(outcome: Outcome, tally: _Tally, refusals: int, folder: Path) -> None:
    _say_list("Warnings", [Rejection(own["file"], own["reason"]) for own in outcome.report["warnings"]])
    for version in outcome.versions:
        score = f"dev WER {version.dev.wer:.1f}%, CER {version.dev.cer:.1f}%" if version.dev else "no score"
        note = " (final)" if version.model == outcome.final else "" if version.promoted else " (not kept)"
        note = " (gave the transcripts)" if version.model == outcome.vote else note
        print(f"{version.name.capitalize()}: {score}{note}")
    promise = outcome.report["promise"]
    if tally.utterances and promise["is_calibrated"]:
        print(
            f"Selected, at no more than {outcome.max_error:.1%} word error: {tally.selected_utterances} of "
            f"{tally.utterances} lines ({tally.selected_seconds / 60:.1f} of {tally.seconds / 60:.1f} "
            f"minutes), or {promise['words']['words']} single words "
            f"({60 * promise['words']['hours']:.1f} minutes)."
        )
    for note in promise["notes"] if tally.utterances else ():
        print(note)
    if left_out := outcome.report["left_out_seconds"]:
        print(f"{left_out / 60:.1f} minutes of the pool, past the hours asked for, have no transcript.")
    if refusals:
        print(f"Files or rows refused: {refusals}. report.json names each one.")
    print(f"Wrote {', '.join([*OUTPUTS, *_extras(outcome.report)])} to {folder}")


def _say_list(title: str, items: list[Rejection]) -> None:
    if items:
        say(f"{title}:", *listed(items, MOST_LISTED))
