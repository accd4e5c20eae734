import pytest

pytestmark = [pytest.mark.docker, pytest.mark.faults]


def test_nothing_phones_home(stack):
    stack.make("run")
    stack.api.get("/data-quality/").raise_for_status()
    stack.compose("exec", "-T", "airflow-scheduler", "getent", "hosts", "canary.test", ok=False)

    # Docker passes on the names of services that are down, and of containers that are gone.
    search = stack.compose("exec", "-T", "dns", "sed", "-n", "s/^search //p", "/etc/resolv.conf")
    asked = set((stack.folder / "dns/asked").read_text().split())
    own = (".arpa", *(f".{domain}" for domain in search.split()))
    assert {name for name in asked if "." in name and not name.endswith(own)} == {"canary.test"}
