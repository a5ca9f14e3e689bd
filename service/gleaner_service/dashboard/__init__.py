"""The dashboard: pages that read through the use cases, and scripts that write through the REST API."""
