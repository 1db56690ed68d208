"""Worker notification, through Celery or a local process pool."""
