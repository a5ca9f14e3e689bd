"""`gleaner sources` and `gleaner mapping`: what comes before a run with no transcripts."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from gleaner.inputs import Inputs, read_inputs
from gleaner.local_runner import LocalRunner
from gleaner.prompts import PHONE_MAPS, write_corpus
from gleaner.run import run_job
from gleaner.sources import mapping_lines, read_sources
from gleaner.terminal import listed, say
from gleaner_engine import artifacts
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.errors import InputError
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.language.phone_map import PhoneMap
from gleaner_engine.recipes.catalog import execute
from gleaner_engine.recipes.cross_language import describe, mapping_warnings
from gleaner_engine.recipes.parameters import parse_parameters
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import Plan
from gleaner_engine.recipes.transfer_steps import Target, transfer


def build_sources(
    languages: Sequence[str], root: Path, recipe: str, settings: dict[str, str], out: Path, threads: int
) -> None:
    """Each language gets a folder, which is the out folder of a run on its prompts."""
    if unknown := [own for own in languages if own not in PHONE_MAPS]:
        raise InputError(
            f"There are no prompts in {unknown[0]!r}. The languages are: {', '.join(PHONE_MAPS)}."
        )
    chosen = {
        own: parse_parameters(recipe, {"rounds": 0, "phone_map": PHONE_MAPS[own]} | settings)
        for own in languages or PHONE_MAPS
    }
    for language in chosen:
        write_corpus(root, language, out / language / "prompts")
    for language, parameters in chosen.items():
        say(f"Training a source on the {language} prompts")
        prompts = out / language / "prompts"
        run_job(
            Inputs(prompts / "seed", None, prompts / "dev", [], []),
            recipe,
            parameters,
            out / language,
            threads,
        )
    print("Use them with:", *(f"--source {out / language}" for language in chosen))


def print_mapping(inputs: Inputs, phone_map: PhoneMap) -> None:
    with tempfile.TemporaryDirectory(prefix="gleaner-") as name:
        folder = Path(name)
        blobs = FolderBlobs(folder / "blobs")
        corpus = read_inputs(inputs, blobs, folder, 1, ()).corpus
        target = Target(artifacts.save(blobs, Corpus, corpus), phone_map)
        plan = Plan(LocalRunner(folder / "done", Workspace(blobs, folder, 0, 1, lambda _: None), execute))
        mapping = [transfer(own, target, False) for own in read_sources(inputs.sources, blobs)]
        sources = plan.each("Mapping phones", mapping)
    print(*mapping_lines(list(map(describe, sources)), phone_map), sep="\n")
    if warnings := mapping_warnings(sources, phone_map):
        say("Warnings:", *listed(warnings))
