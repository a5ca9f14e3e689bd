"""Tables, the job ledger, blob storage and settings."""
