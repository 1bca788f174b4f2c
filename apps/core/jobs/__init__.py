"""Durable jobs. Postgres holds them; Celery and Redis only wake a worker to claim one."""
