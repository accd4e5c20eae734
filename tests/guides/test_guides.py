"""The commands of the guides run, and print what the guides show."""

from functools import partial

import pytest

from tests.guides.reader import SHOP, Reader, sections
from tests.support import servers

pytestmark = pytest.mark.mariadb

SOURCES = """
shop: {url: "mysql://dq:secret@db.example.com/shop"}
"""
OLD_FAULTS = """
    SET foreign_key_checks = 0;
    UPDATE orders SET customer_id = customer_id + 5000 WHERE id IN (17, 18, 240);
    UPDATE customers SET name = 'JosÃ© Birch' WHERE id IN (71, 106);
    UPDATE orders SET total = net WHERE id IN (412, 413)"""
NO_TAX = "UPDATE orders SET tax = 0, total = net WHERE id > 9480"


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    with (
        servers.mariadb(tmp_path_factory.mktemp("primary"), "--log-bin", "--server-id=1") as one,
        servers.mariadb(tmp_path_factory.mktemp("replica"), "--server-id=2") as two,
    ):
        link = f"MASTER_HOST = '127.0.0.1', MASTER_PORT = {one}, MASTER_USER = 'root'"
        reader = Reader(tmp_path_factory.getbasetemp(), one, two)
        reader.sql("DELETE FROM global_priv WHERE user = ''; FLUSH PRIVILEGES", "mysql")
        reader.sql(f"CHANGE MASTER TO {link}, MASTER_USE_GTID = slave_pos", "mysql", two)
        yield one, two


@pytest.fixture
def newcomer(ports, tmp_path):
    """A reader who has the shop, and nothing else."""
    reader = Reader(tmp_path, *ports)
    reader.sql("START SLAVE", "mysql", reader.replica)
    reader.sql(f"DROP USER IF EXISTS dq; {SHOP}", "mysql")
    (tmp_path / ".env").write_text("SHOP_PASSWORD='secret'")
    return reader


@pytest.fixture
def reader(newcomer):
    """One who has connected it too."""
    newcomer.sql("CREATE USER dq IDENTIFIED BY 'secret'; GRANT SELECT ON *.* TO dq")
    newcomer.save("sources.yml", SOURCES)
    return newcomer


def test_the_first_week(newcomer):
    newcomer.sql(OLD_FAULTS)
    newcomer.follow("docs/first-week.md", {"The first catch": partial(newcomer.sql, NO_TAX)})


def test_the_readme(reader):
    reader.sql(OLD_FAULTS)
    (language, text), *_ = sections("README.md")["dq-stack"]
    profile, _, check = text.partition("$ dq check")
    reader.take(language, profile)
    reader.sql(NO_TAX)
    reader.take(language, f"$ dq check{check}")


def test_on_call(reader):
    reader.save("expectations/shop/orders.yml", "columns: {total: [between: {min_value: 0}]}")
    assert reader.dq("check").returncode == 0
    reader.sql("UPDATE orders SET total = -total WHERE id > 9384 AND channel = 'kiosk'")
    reader.follow("docs/on-call.md", {})
    assert len((reader.folder / "bad.csv").read_text().splitlines()) == 1 + 54


def test_a_migration(reader):
    reader.sql("UPDATE customers SET email = 'Buyer71@example.com' WHERE id = 72")
    assert reader.dq("profile", "shop").returncode == 0

    def scratch():
        reader.sql(SHOP.replace(" shop", " scratch") + (reader.folder / "0042.sql").read_text())

    reader.follow("docs/migrations.md", {"4. Do the same in each pull request": scratch})


def test_a_replica(reader):
    reader.save("expectations/shop/orders.yml", "columns: {id: [unique]}")

    def drift():
        reader.sql("START SLAVE", port=reader.replica)
        reader.on_replica("DELETE FROM orders WHERE id = 240")
        reader.on_replica("UPDATE orders SET total = 0 WHERE id = 17")

    reader.follow(
        "docs/replicas.md",
        {
            "2. Check it in place of the primary": partial(reader.on_replica, "STOP SLAVE"),
            "3. Compare it with the primary": drift,
        },
    )


FAULTS = {
    "A value is required": "UPDATE customers SET name = ' ' WHERE id = 5",
    "No one signs up twice": "UPDATE customers SET email = 'Buyer6@example.com' WHERE id = 5",
    "A status is a known one": "UPDATE orders SET status = 'Paid' WHERE id = 5",
    "A code has its form": "UPDATE products SET sku = 'sku-1005' WHERE id = 5",
    "An amount is within reason": "UPDATE products SET price = 0 WHERE id = 5",
    "A JSON field is filled": "UPDATE products SET details = '{}' WHERE id = 5",
    "Most values are good": "UPDATE customers SET email = id WHERE id <= 30",
    "The total adds up": "UPDATE orders SET total = net WHERE id = 5",
    "One column requires another": "UPDATE orders SET shipped_at = NULL WHERE id = 5",
    "Times are in order": "UPDATE orders SET shipped_at = '2020-01-01' WHERE id = 5",
    "Nothing is stuck": "UPDATE orders SET status = 'paid' WHERE id = 5",
    "No one is charged twice": """
        INSERT INTO orders SELECT 9601, customer_id, channel, status, net, tax, total,
          created_at + INTERVAL 5 SECOND, NULL FROM orders WHERE id = 9600""",
    "A row has its parent": "DELETE FROM products WHERE id = 5",
    "A row has children": "DELETE FROM order_lines WHERE order_id = 5",
    "Lines add up to their order": "UPDATE order_lines SET amount = 1 WHERE order_id = 5",
    "Every channel still sells": "DELETE FROM orders WHERE channel = 'app' AND id > 9500",
    "Yesterday is complete": "DELETE FROM orders WHERE id > 9000 AND id % 3",
    "Today looks like other days": NO_TAX,
    "Ids will not run out": "ALTER TABLE orders AUTO_INCREMENT = 2000000000",
    "Text arrives whole": "UPDATE customers SET name = 'JosÃ©' WHERE id = 5",
}
RECIPES = {heading: blocks for heading, blocks in sections("docs/cookbook.md").items() if blocks}


@pytest.mark.parametrize("heading", RECIPES)
def test_a_rule_of_the_cookbook_passes_until_its_fault_is_planted(reader, heading):
    reader.save("expectations/shop/orders.yml", "checks: [row_count: {min_value: 1}]")
    reader.take(*RECIPES[heading][0])
    assert reader.dq("check", "--no-report", "--fail-on", "warn").returncode == 0
    reader.sql(FAULTS[heading])
    assert reader.dq("check", "--no-report").returncode == 1
