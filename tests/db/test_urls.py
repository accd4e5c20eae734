import pytest

from dq.history import HistoryStore
from dq.model.errors import DqError
from dq.project.settings import Settings

PASSWORDS = ["xyzzy@plugh", "xyzzy@plugh/frob", "xyzzy@plugh:frob", "xyzzy@plugh?frob=frob"]


@pytest.mark.parametrize("password", PASSWORDS)
def test_no_error_quotes_part_of_a_password_that_holds_an_at(sqlite, password):
    sqlite.source(url=f"mysql://reader:{password}@127.0.0.1:1/shop")
    settings = Settings(history_url=f"postgresql://dq:{password}@127.0.0.1:1/dq")
    with pytest.raises(DqError) as refused, HistoryStore(settings).open():
        pass
    for message in (sqlite.check("checks: [not_null: c]").error, str(refused.value)):
        assert "%40" in message
        assert not any(part in message for part in ("xyzzy", "plugh", "frob"))
