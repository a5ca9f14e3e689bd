"""Long recordings: finding speech and speakers, cutting utterances, and aligning known transcripts."""
