"""The workflow's settings, jobs, tables and figures."""
