"""What people bring: recordings, transcripts and texts, read into utterances."""
