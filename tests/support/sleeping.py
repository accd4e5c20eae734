"""Holds a query on its server, so that a test can act while it runs."""


def sleep(db, seconds):
    return f"pg_sleep({seconds}) IS NULL" if db.kind == "postgres" else f"SLEEP({seconds})"


def sleepers(db):
    """The text of dq's queries that sleep, by their sessions' ids."""
    if db.kind == "postgres":
        ours = f"SELECT pid FROM pg_locks WHERE relation = '{db.name}.t'::regclass"
        asleep = f"wait_event = 'PgSleep' AND pid IN ({ours})"
        listed = f"pid, application_name FROM pg_stat_activity WHERE {asleep}"
    else:
        ours = f"db = '{db.name}' AND state = 'User sleep'"
        listed = f"id, info FROM information_schema.processlist WHERE {ours}"
    return dict(db.sql(f"SELECT {listed}"))


def sleeping(db):
    return list(sleepers(db).values())
