"""Examples with their features and alignments, in blocks that wait on disk between passes."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, count, pairwise
from operator import add
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.hmm_set import HmmSet, blank_contexts
from gleaner_engine.acoustic.transforms import apply_affine
from gleaner_engine.acoustic.vtln import best_warp
from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.checkpoints import Checkpoint
from gleaner_engine.features.cache import Extractor, FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS
from gleaner_engine.features.frames import normalize
from gleaner_engine.features.front_end import FrontEnd
from gleaner_engine.features.voice import Voice
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.parallel import map_in_order
from gleaner_engine.search.alignment import Alignment, align
from gleaner_engine.search.phone_graph import transcript_graph
from gleaner_engine.search.recognizer import packed_groups
from gleaner_engine.search.state_graph import Expander, StateGraph
from gleaner_engine.training.example import Example
from gleaner_engine.training.flat_start import even_alignment

T = TypeVar("T")
_BLOCK_SECONDS = 120


class Shelved(Generic[T]):
    """A value kept in a private scratch file, so that memory doesn't grow with the audio."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self) -> T:
        with self._path.open("rb") as file:
            return pickle.load(file)

    def put(self, value: T) -> None:
        self._path.unlink(missing_ok=True)  # Overwriting would make some file systems flush it.
        with self._path.open("wb") as file:
            pickle.dump(value, file, protocol=5)


@dataclass(frozen=True, eq=False)
class Labels:
    """The alignments of a block's examples, end to end. One that failed has no weight."""

    contexts: Ints
    weights: Floats


class Block:
    """A few minutes of whole speaker groups."""

    def __init__(self, groups: Sequence[Sequence[Example]], stem: Path) -> None:
        self.groups, self.stem = groups, stem
        self.examples = [example for group in groups for example in group]
        self.inputs = Shelved[list[Floats]](stem.with_suffix(".inputs"))
        """The front end's, for each example."""
        self.features = Shelved[Floats](stem.with_suffix(".features"))
        """Under the front end, and the speakers' transforms if they have any."""
        self.labels = Shelved[Labels](stem.with_suffix(".labels"))
        self.graphs = Shelved[list[StateGraph]](stem.with_suffix(".graphs"))
        self.first_frame: list[int] = []
        self.transforms: tuple[Floats, ...] = ()
        """For each group, if its features are adapted."""
        self.warps = [1.0] * len(groups)
        self.unaligned: list[Example] = []
        self.seconds = {True: 0.0, False: 0.0}
        """The weight of the aligned frames, by whether a person transcribed them."""

    @property
    def group_frames(self) -> list[slice]:
        firsts = offsets([len(group) for group in self.groups])
        return [slice(self.first_frame[first], self.first_frame[last]) for first, last in pairwise(firsts)]

    def plain_features(self, front_end: FrontEnd) -> Floats:
        return np.concatenate([front_end.project(own) for own in self.inputs.get()])

    def transform(self, plain: Floats, transforms: tuple[Floats, ...]) -> None:
        for own, transform in zip(self.group_frames, transforms, strict=False):
            plain[own] = apply_affine(transform, plain[own])
        self.transforms = transforms
        self.features.put(plain)

    def store(self, alignments: Sequence[Alignment | None]) -> None:
        frames = self.first_frame[-1]
        labels = Labels(blank_contexts(frames), np.zeros(frames, np.float32))
        self.unaligned, self.seconds = [], {True: 0.0, False: 0.0}
        for example, alignment, (start, end) in zip(
            self.examples, alignments, pairwise(self.first_frame), strict=True
        ):
            if alignment is None:
                self.unaligned.append(example)
                continue
            labels.contexts[start:end] = alignment.contexts
            labels.weights[start:end] = alignment.frame_weights(example.weights, example.has_pauses)
            self.seconds[example.is_human] += float(labels.weights[start:end].sum()) * FRAME_MS / 1000
        self.labels.put(labels)


class TrainingSet:
    """Each method is one pass over the blocks, on several threads."""

    def __init__(
        self,
        examples: Sequence[Example],
        lexicon: Lexicon,
        cache: FeatureCache,
        scratch: Path,
        threads: int,
        report: Callable[[float], None],
        checkpoint: Checkpoint | None = None,
    ) -> None:
        """`report` is told how many passes have been made, after each block."""
        self.lexicon = lexicon
        example_of = {example.utterance: example for example in examples}
        self.blocks = [
            Block([[example_of[utterance] for utterance in group] for group in groups], scratch / str(number))
            for number, groups in enumerate(packed_groups(example_of, _BLOCK_SECONDS))
        ]
        whole = checkpoint or Checkpoint()
        self.checkpoints = (whole.part(f"rung-{number}") for number in count())
        """One for each loop that trains on it, in turn."""
        self._cache = cache
        self._threads = threads
        self._report = report
        self._passes = 0.0
        self._graphs_for: HmmSet | None = None

    def total(self, statistics: Callable[[Block], T]) -> T:
        """The sum over all blocks, in an order that doesn't depend on the threads."""
        return reduce(add, self._map(statistics))

    def seconds(self, is_human: bool) -> float:
        return round(sum(block.seconds[is_human] for block in self.blocks), 2)

    def load(self, front_end: FrontEnd) -> None:
        """Use this front end's inputs from now on. Alignments stay as they are."""

        def load_block(block: Block) -> None:
            inputs = []
            for group in block.groups:
                inputs += front_end.inputs([example.utterance.span for example in group], self._cache)
            block.first_frame = offsets([len(own) for own in inputs]).tolist()
            block.inputs.put(inputs)

        self.each(load_block)

    def warp(self, model: AcousticModel) -> None:
        """Estimate each speaker's warp, and use the warped inputs from now on."""

        def warp_block(block: Block) -> None:
            inputs, labels = [], block.labels.get()
            for number, (group, own) in enumerate(zip(block.groups, block.group_frames, strict=True)):
                voice = Voice([example.utterance.span for example in group], self._cache)
                warp = best_warp(model, voice, labels.contexts[own], labels.weights[own], block.warps[number])
                block.warps[number] = warp
                inputs += voice.inputs(model.front_end.cepstra, warp)
            block.inputs.put(inputs)

        self.each(warp_block)

    def spectra(self, extractor: Extractor) -> Iterator[Floats]:
        """Each example's normalised features of another kind, in the order of the blocks."""

        def read_block(block: Block) -> list[Floats]:
            spans = ([example.utterance.span for example in group] for group in block.groups)
            return [one for own in spans for one in normalize(self._cache.features(extractor, own))]

        return chain.from_iterable(self._map(read_block))

    def project(self, front_end: FrontEnd, transforms: Sequence[tuple[Floats, ...]] = ()) -> None:
        """Use this front end's features from now on, under each block's speaker transforms if given."""
        of_block = dict(zip(self.blocks, transforms, strict=False))
        self.each(lambda block: block.transform(block.plain_features(front_end), of_block.get(block, ())))

    def adapt(self, model: AcousticModel, afresh: bool) -> None:
        """Estimate each speaker's transform, and use the adapted features from now on."""

        def adapt_block(block: Block) -> None:
            plain, labels = block.plain_features(model.front_end), block.labels.get()
            adapted = None if afresh else block.features.get()
            transforms = (
                model.speaker_transform(
                    plain[own],
                    None if adapted is None else adapted[own],
                    labels.contexts[own],
                    labels.weights[own],
                )
                for own in block.group_frames
            )
            block.transform(plain, tuple(transforms))

        self.each(adapt_block)

    def relabel(self, labels: Sequence[Labels]) -> None:
        """Start from the alignments that another set of the same examples had."""
        for block, own in zip(self.blocks, labels, strict=True):
            block.labels.put(own)

    def align_evenly(self, hmm_set: HmmSet) -> None:
        def align_block(block: Block) -> None:
            pairs = zip(block.examples, block.inputs.get(), strict=True)
            block.store(
                [even_alignment(e.words, self.lexicon, hmm_set, cepstra[:, 0]) for e, cepstra in pairs]
            )

        self.each(align_block)

    def align(self, hmm_set: HmmSet, gmm: Gmm) -> None:
        expander = Expander(hmm_set) if hmm_set is not self._graphs_for else None

        def align_block(block: Block) -> None:
            if expander:
                transcripts = (
                    transcript_graph(e.words, self.lexicon, hmm_set.unit_ids) for e in block.examples
                )
                block.graphs.put([expander.expand(transcript) for transcript in transcripts])
            features = np.split(block.features.get(), block.first_frame[1:-1])
            block.store(
                [align(graph, gmm, own) for graph, own in zip(block.graphs.get(), features, strict=True)]
            )

        self.each(align_block)
        self._graphs_for = hmm_set

    def _map(self, work: Callable[[Block], T]) -> Iterator[T]:
        for result in map_in_order(work, self.blocks, self._threads):
            self._passes += 1 / len(self.blocks)
            self._report(self._passes)
            yield result

    def each(self, work: Callable[[Block], None]) -> None:
        list(self._map(work))
