"""What keeps pages and summaries as fast in a large project as in a small one."""

from sqlalchemy import Index
from sqlalchemy.orm import Mapped

from gleaner_engine.corpus.batch import Role
from gleaner_store.tables.columns import LASTING_IDS, Id, ProjectId, Row
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, SourceRow, UtteranceRow
from gleaner_store.tables.rounds import ConfidenceRow


class TotalRow(Row):
    """How much a speaker has in a role. With no speaker, how much the whole project has."""

    __tablename__ = "totals"
    __table_args__ = (Index(None, "project_id", "speaker"), LASTING_IDS)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    speaker: Mapped[str | None]
    role: Mapped[Role]
    utterances: Mapped[int]
    duration_ms: Mapped[int]


Index(None, RecordingRow.project_id, RecordingRow.id)
Index(None, RecordingRow.batch_id, RecordingRow.id)
Index(None, UtteranceRow.project_id, UtteranceRow.id)
Index(None, UtteranceRow.batch_id, UtteranceRow.id)
Index(None, UtteranceRow.project_id, UtteranceRow.speaker, UtteranceRow.id)
Index(None, UtteranceRow.project_id, UtteranceRow.speaker, UtteranceRow.recording_id)
Index(None, HumanTranscriptRow.batch_id)
Index(None, SourceRow.batch_id)
Index(None, ConfidenceRow.round_id, ConfidenceRow.line, ConfidenceRow.utterance_id)
Index(None, ConfidenceRow.round_id, ConfidenceRow.best_word, ConfidenceRow.line, ConfidenceRow.utterance_id)
