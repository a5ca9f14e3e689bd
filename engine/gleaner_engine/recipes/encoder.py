"""The `encoder` recipe: small CTC heads on a frozen encoder, self-trained as in the two-stage paper.

Each round trains one student on each fold of the pool, and finishes both on the seed alone. Together
they transcribe; each alone is the witness for the fold that it has never heard.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gleaner_engine import artifacts
from gleaner_engine.acoustic.ctc_head import CtcHead
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Card
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.features.encoder.packing import FRAME_MS
from gleaner_engine.model import FOLDS, Member, Model, System, dump_model, fold_of
from gleaner_engine.packing import load_packed, save_packed
from gleaner_engine.recipes import borrowing
from gleaner_engine.recipes.encoder_needs import Needs, check_needs, extract, fetch
from gleaner_engine.recipes.evaluation import cross_examine, evaluate, tune
from gleaner_engine.recipes.labelling import decode, selected_examples
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import EncoderParameters
from gleaner_engine.recipes.preparation import Prepared, sample
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.self_training import TOO_LONG, Lesson, Loop, Trained, run_rounds, self_train
from gleaner_engine.recipes.step import Plan, step
from gleaner_engine.recipes.stored import feature_cache, report_between, stored_model
from gleaner_engine.recipes.transfer_steps import listen
from gleaner_engine.recipes.vocabulary import open_vocabulary_of
from gleaner_engine.search.combination import Voting
from gleaner_engine.search.combined_recognizer import CombinedRecognizer
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.training.ctc_schedule import FINISH, PRIMER, SEED, STUDENT, Schedule
from gleaner_engine.training.example import Example, human_example

_ENCODING_STEPS = (decode, tune, evaluate, cross_examine, listen)
_LETTER_SHARE = 0.7
"""With less, lattices thin out and confidences get worse."""
_UNSEEDED_WEIGHTS = Weights(lm_weight=1.5, word_penalty=-1.0, unit_penalty=-2.4)
"""With no seed to pull it back, each student would say a little less than its teacher."""


def encoder(plan: Plan, corpus: Prepared, start: Digest | None, parameters: EncoderParameters) -> Outcome:
    plan.gpu_steps = _ENCODING_STEPS
    if start is not None and not (corpus.seed_seconds and corpus.dev_seconds):
        return _without_seed(plan, corpus, start, parameters)
    needs = ready_encoder(plan, corpus, parameters)
    outcome = self_train(
        plan, corpus, start, _Trainer(plan, corpus.transcribed, needs, parameters.effort), parameters
    )
    return replace(outcome, report={"needs": needs.statement} | outcome.report)


def _without_seed(plan: Plan, corpus: Prepared, start: Digest, parameters: EncoderParameters) -> Outcome:
    """A model that people's transcripts trained only transcribes, unless rounds are asked for and scored."""
    loop = Loop(plan, corpus, parameters)
    loop.start_from(start)
    is_asked = parameters.rounds is not None and corpus.dev_seconds
    if (
        parameters.rounds == 0
        or not corpus.shards
        or (loop.history.current.card.human_seconds and not is_asked)
    ):
        return loop.outcome()
    needs = ready_encoder(plan, corpus, parameters)
    is_borrowed = loop.is_checked and loop.history.current.card.recipe == borrowing.RECIPE
    partner = loop.teacher if is_borrowed else None
    run_rounds(loop, Students(plan, corpus, needs, parameters.effort, "encoder", partner), parameters)
    outcome = loop.outcome()
    return replace(outcome, report={"needs": needs.statement} | outcome.report)


def ready_encoder(plan: Plan, corpus: Prepared, parameters: EncoderParameters, more: str = "") -> Needs:
    """Say what the encoder will take and any `more`, fetch it, and encode what is transcribed."""
    plan.gpu_steps = _ENCODING_STEPS
    checking = check_needs(
        parameters.encoder,
        corpus.transcribed,
        corpus.shards,
        parameters.training_hours,
        parameters.effort,
        plan.runner.round_name,
    )
    needs = plan.one("Checking what the encoder needs", checking)
    needs = replace(needs, statement=needs.statement + more)
    plan.runner.announce(needs.statement)
    if needs.has_new_audio:
        plan.one("Fetching the encoder", fetch(needs.encoder, plan.runner.round_name))
    plan.each("Encoding the seed and dev", [extract(needs.encoder, shard) for shard in needs.shards])
    return needs


@dataclass(frozen=True)
class Student:
    head: Digest
    machine_seconds: float


@dataclass(frozen=True)
class _Trainer:
    plan: Plan
    transcribed: Digest
    needs: Needs
    effort: float
    patience: int = 2
    stages_per_round: int = 5

    def from_seeds(self, label: str, corpora: Sequence[Digest]) -> list[Trained]:
        training = [train_seed_head(corpus, self.needs.encoder, self.effort) for corpus in corpora]
        encoding = [extract(self.needs.encoder, shard) for shard in self.needs.early_shards]
        return self.plan.each(label, training, meanwhile=("Encoding the pool", encoding))

    def teach(self, loop: Loop, name: str) -> None:
        loop.add(name, self.students(name, loop.lesson(), is_finished=True))

    def students(self, name: str, lesson: Lesson, is_finished: bool) -> Trained:
        frozen, seconds = self.needs.encoder, self.needs.training_seconds
        training = [
            train_student(self.transcribed, frozen, lesson, fold, seconds, self.effort, is_finished)
            for fold in FOLDS
        ]
        students = self.plan.each(f"Training {name}", training)
        return self.plan.one("Joining the students", join_students(self.transcribed, lesson, students))


@dataclass
class Students:
    """Rounds with no seed model. The first students start from a primer, which stands in for one."""

    plan: Plan
    corpus: Prepared
    needs: Needs
    effort: float
    recipe: str
    partner: Digest | None = None
    """A borrowed model that votes with them. It hears through another encoder, so it errs elsewhere."""
    patience: int = 1
    _primer: Digest | None = None

    def teach(self, loop: Loop, name: str) -> None:
        self.learn(loop, name, loop.lesson())

    def learn(self, loop: Loop, name: str, lesson: Lesson) -> None:
        transcribed = self.corpus.transcribed
        if self._primer is None:
            priming = train_primer(transcribed, self.needs.encoder, lesson, self.effort, self.recipe)
            self._primer = self.plan.one("Priming the students", priming)
        trainer = _Trainer(self.plan, transcribed, self.needs, self.effort)
        trained = trainer.students(name, replace(lesson, seed_model=self._primer), is_finished=False)
        if self.partner:
            trained = self.plan.one("Joining the borrowed model", join_partner(trained.model, self.partner))
        loop.add(name, trained)


@step(version=1, gpu=True)
def train_primer(
    workspace: Workspace,
    transcribed: Digest,
    frozen: FrozenEncoder,
    lesson: Lesson,
    effort: float,
    recipe: str,
) -> Digest:
    """A barely trained model. Two students' outputs can be averaged only if they come from one head."""
    corpus = artifacts.load(workspace.blobs, Corpus, transcribed)
    machine = list(selected_examples(workspace.blobs, lesson.selection, corpus))
    vocabulary = open_vocabulary_of(corpus, workspace.blobs, [example.words for example in machine])
    head = _train(workspace, machine, frozen, PRIMER.scaled(effort), None, seed=0, progress=(0, 1))
    recognizer = CtcRecognizer(frozen, (head,), vocabulary, _UNSEEDED_WEIGHTS)
    card = Card(recipe, _seconds(_usable_seed(corpus)[0]), 0.0)
    return workspace.blobs.put(dump_model(Model(card, (Member(recognizer),))))


@step(version=2, gpu=True)
def train_seed_head(
    workspace: Workspace, transcribed: Digest, frozen: FrozenEncoder, effort: float
) -> Trained:
    corpus = artifacts.load(workspace.blobs, Corpus, transcribed)
    vocabulary = open_vocabulary_of(corpus, workspace.blobs)
    usable, warnings = _usable_seed(corpus)
    head = _train(workspace, usable, frozen, SEED.scaled(effort), None, seed=0, progress=(0, 1))
    recognizer = CtcRecognizer(frozen, (head,), vocabulary, letter_share=_LETTER_SHARE)
    model = Model(Card("encoder", _seconds(usable), 0.0), (Member(recognizer),))
    return Trained(workspace.blobs.put(dump_model(model)), warnings)


@step(version=2, gpu=True)
def train_student(
    workspace: Workspace,
    transcribed: Digest,
    frozen: FrozenEncoder,
    lesson: Lesson,
    fold: int,
    most_seconds: float,
    effort: float,
    is_finished: bool = True,
) -> Student:
    """It continues from the teacher's head of the same fold, so the other fold stays unheard."""
    corpus = artifacts.load(workspace.blobs, Corpus, transcribed)
    human, _ = _usable_seed(corpus)
    selected = selected_examples(workspace.blobs, lesson.selection, corpus)
    own = {example.utterance: example for example in selected if fold_of(example.utterance.span) == fold}
    machine = [own[utterance] for utterance in sample(list(own), most_seconds / len(FOLDS))]
    [head] = _ctc(_kin(workspace, lesson).witness(1 - fold)).heads
    # Each round hears the audio in another order, and with other distortions.
    seed = zlib.crc32(head.biases[-1].tobytes()) + fold
    if examples := [*human, *machine]:
        part = (0, 0.65 if is_finished else 1)
        head = _train(workspace, examples, frozen, STUDENT.scaled(effort), head, seed, part)
    if is_finished:
        head = _train(workspace, human, frozen, FINISH.scaled(effort), head, seed, (0.65, 1))
    return Student(save_packed(workspace.blobs, head), _seconds(machine))


@step(version=1)
def join_students(
    workspace: Workspace, transcribed: Digest, lesson: Lesson, students: Sequence[Student]
) -> Trained:
    seed, kin = stored_model(workspace, lesson.seed_model), _kin(workspace, lesson)
    recognizer = replace(_ctc(seed.recognizer), weights=kin.single.weights)
    heads = [load_packed(workspace.blobs, CtcHead, student.head) for student in students]
    alphabet = sorted({character for head in heads for character in head.alphabet})
    heads = [head.over(alphabet) for head in heads]
    members = (
        *(
            Member(replace(recognizer, heads=(head,)), (fold,))
            for fold, head in zip(FOLDS, heads, strict=True)
        ),
        Member(replace(recognizer, heads=tuple(heads)), FOLDS),
    )
    machine_seconds = sum(student.machine_seconds for student in students)
    card = Card(seed.card.recipe, seed.card.human_seconds, machine_seconds, (lesson.teacher,))
    return Trained(workspace.blobs.put(dump_model(Model(card, members))), ())


@step(version=1)
def join_partner(workspace: Workspace, students: Digest, partner: Digest) -> Trained:
    own, guest = stored_model(workspace, students), stored_model(workspace, partner).single
    vote = CombinedRecognizer((own.single, guest), Voting((1.0, 1.0)))
    model = Model(own.card, (Member(guest), *own.members, Member(vote, FOLDS)))
    return Trained(workspace.blobs.put(dump_model(model)), ())


def _kin(workspace: Workspace, lesson: Lesson) -> Model:
    """The model that students continue from: the teacher, unless its kind, encoder or language differs."""
    seed, teacher = stored_model(workspace, lesson.seed_model), stored_model(workspace, lesson.teacher)
    is_kin = teacher.card.human_seconds + teacher.card.machine_seconds > 0 and all(
        isinstance(own, CtcRecognizer) and own.encoder == _ctc(seed.recognizer).encoder
        for own in map(teacher.witness, FOLDS)
    )
    return teacher if is_kin else seed


def _ctc(recognizer: System) -> CtcRecognizer:
    assert isinstance(recognizer, CtcRecognizer)
    return recognizer


def _usable_seed(corpus: Corpus) -> tuple[list[Example], tuple[Rejection, ...]]:
    """CTC needs a frame for each character."""
    usable, warnings = [], []
    for utterance in corpus.seed:
        if len(utterance.text or "") * FRAME_MS <= 1000 * utterance.span.seconds:
            usable.append(human_example(utterance))
        else:
            warnings.append(Rejection(utterance.audio, TOO_LONG))
    return usable, tuple(warnings)


def _train(
    workspace: Workspace,
    examples: Sequence[Example],
    frozen: FrozenEncoder,
    schedule: Schedule,
    start: CtcHead | None,
    seed: int,
    progress: tuple[float, float],
) -> CtcHead:
    from gleaner_engine.training.ctc import train_head  # Here, so that other recipes don't load torch.

    report = report_between(workspace, progress)
    checkpoint = workspace.checkpoint.part(f"from-{progress[0]}")
    return train_head(examples, frozen, feature_cache(workspace), schedule, seed, start, report, checkpoint)


def _seconds(examples: Sequence[Example]) -> float:
    return round(sum(example.seconds for example in examples), 2)
