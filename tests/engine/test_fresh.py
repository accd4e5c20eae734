import datetime as dt
from zoneinfo import ZoneInfo

import pytest


def ago(hours, zone="UTC"):
    return f"{dt.datetime.now(ZoneInfo(zone)) - dt.timedelta(hours=hours):%Y-%m-%d %H:%M:%S}"


def age(any_db, **arguments):
    result = any_db.one("fresh", max_age="2h", **arguments)
    assert (result.status == "pass") == (result.observed_value <= 2)
    return round(result.observed_value)


@pytest.mark.parametrize("kind", ["DATETIME", "TIMESTAMP NULL", "VARCHAR(30)"])
@pytest.mark.parametrize("hours", [1, 3])
def test_the_newest_value_decides(any_db, kind, hours):
    any_db.table(f"c {kind}", [ago(50), None, ago(hours)])
    assert age(any_db) == hours


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_time_zone_says_where_a_datetime_was_written(any_db, zone):
    any_db.table("c DATETIME", [ago(3, zone)])
    assert age(any_db, time_zone=zone) == 3


def test_text_with_an_offset_keeps_it(any_db):
    any_db.table("c VARCHAR(40)", [ago(3, "Asia/Kolkata") + "+05:30", ago(5, "Asia/Tokyo")])
    assert age(any_db, time_zone="Asia/Tokyo") == 3


@pytest.mark.parametrize(("offset", "zone"), [("%2B09:00", "Etc/GMT-9"), ("-08:00", "Etc/GMT+8")])
def test_the_servers_zone_moves_a_datetime_and_not_a_timestamp(server, offset, zone):
    server.table("c DATETIME, stamp TIMESTAMP NULL", [(ago(3, zone), ago(1))])
    server.source(url=server.url_with(f"init_command=SET time_zone='{offset}'"))
    assert age(server) == 3
    assert age(server, column="stamp") == age(server, column="stamp", time_zone="Asia/Dubai") == 1


def test_a_date_in_the_future_keeps_nothing_fresh(any_db):
    any_db.table("c DATETIME", [ago(30), "9999-12-31 00:00:00"])
    result = any_db.one("fresh", max_age="1d")
    assert (result.status, round(result.observed_value)) == ("fail", 30)
    assert "1 row in the future" in result.note


def test_milliseconds_are_not_taken_for_the_future(any_db):
    any_db.table("c BIGINT", [1_700_000_000_000])
    result = any_db.one("fresh", max_age="1d", allow_future=True)
    assert result.status == "fail" and "may be no Unix seconds" in result.note


def test_no_value_is_not_fresh(any_db):
    any_db.table("c DATETIME", [None])
    assert any_db.one("fresh", max_age="1d").status == "fail"


def test_a_sensitive_column_tells_no_age(any_db):
    any_db.table("c DATETIME", [ago(30)])
    (result,) = any_db.check({"sensitive": "c", "columns": {"c": [{"fresh": "1d"}]}}).checks
    assert (result.status, result.observed_value) == ("fail", None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"max_age": 24}, "with its unit"),
        ({"max_age": "1d", "time_zone": "Europe/Berln"}, "did you mean 'Europe/Berlin'"),
        ({"max_age": "1d", "column": "n"}, "needs a date"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(any_db, arguments, cause):
    too_small_for_seconds = "DECIMAL(4, 0)" if any_db.kind == "sqlite" else "SMALLINT"
    any_db.table(f"c DATETIME, n {too_small_for_seconds}", [(ago(1), 1)])
    assert cause in any_db.one("fresh", **arguments).error


@pytest.mark.parametrize(
    ("zone", "ending"),
    [
        ("Asia/Tokyo", "+0900"),
        ("Etc/GMT+8", "-08"),
        ("UTC", ".123456789Z"),
        ("Etc/GMT-14", "+14:00"),
    ],
)
def test_each_iso_spelling_of_an_offset_is_read(any_db, zone, ending):
    any_db.table("c VARCHAR(40)", [ago(3, zone) + ending, "2020-01-01", "soon"])
    assert age(any_db) == 3
    assert "1 row with no ISO date" in any_db.one("fresh", max_age="1h").note
