from apps.core.database import fetch


def test_postgres_has_pgvector_and_folds_cyrillic(db):
    assert fetch("SELECT name FROM pg_available_extensions WHERE name = 'vector'", {}) == [("vector",)]
    assert fetch("SELECT lower('ЁЖИК'), to_tsvector('russian', 'Котлеты')::text", {}) == [("ёжик", "'котлет':1")]
