"""Durable jobs. Postgres holds them, and Celery runs them."""
