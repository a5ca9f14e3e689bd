"""The Celery app: claim a job, run an engine step, record the result."""
