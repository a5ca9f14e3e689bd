"""Speech, and nothing else: no database, web or queue."""
