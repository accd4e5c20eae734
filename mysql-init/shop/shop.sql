-- The example shop. Every row is made up, from its number and its day.

CREATE TABLE customers (
  customer_id INT PRIMARY KEY,
  first_name VARCHAR(50),
  last_name VARCHAR(50),
  email VARCHAR(100),
  phone_number VARCHAR(20),
  address VARCHAR(100),
  city VARCHAR(50),
  state CHAR(2),
  country CHAR(2),
  zip_code CHAR(5)
);

CREATE TABLE orders (
  order_id BIGINT AUTO_INCREMENT PRIMARY KEY,
  customer_id INT NOT NULL,
  order_date DATE NOT NULL,
  status VARCHAR(10),
  total DECIMAL(8, 2),
  INDEX (order_date),
  FOREIGN KEY (customer_id) REFERENCES customers (customer_id)
);

CREATE TABLE store_commodity (
  store_id INT,
  sku CHAR(5),
  name VARCHAR(60) NOT NULL,
  price DECIMAL(8, 2),
  quantity INT,
  counted_on DATE,
  PRIMARY KEY (store_id, sku)
);

-- A day that is listed here is left alone, so a fault that you plant in it stays.
-- Delete its row to have the day made anew.
CREATE TABLE made_up_days (day DATE PRIMARY KEY);

INSERT INTO customers
WITH RECURSIVE
  up_to_40 (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up_to_40 WHERE n < 39),
  ids (id) AS (SELECT a.n * 40 + b.n + 1 FROM up_to_40 a, up_to_40 b WHERE a.n < 30),
  people AS (
    SELECT id, 1 + CRC32(MD5(id)) % 5 AS town,
      ELT(1 + id % 11, 'Ada', 'Ben', 'Cleo', 'Dev', 'Elif', 'Finn', 'Gia', 'Hugo', 'Ines', 'Jun',
        'Kofi') AS first_name,
      ELT(1 + id % 7, 'Alder', 'Birch', 'Cedar', 'Hazel', 'Larch', 'Maple', 'Rowan') AS last_name
    FROM ids)
SELECT id, first_name, last_name,
  LOWER(CONCAT(first_name, '.', last_name, id, '@example.com')),
  CONCAT(ELT(town, 617, 303, 512, 503, 608), '-555-01', LPAD(id % 100, 2, '0')),
  CONCAT(id, ' Example Street'),
  ELT(town, 'Boston', 'Denver', 'Austin', 'Portland', 'Madison'),
  ELT(town, 'MA', 'CO', 'TX', 'OR', 'WI'),
  'US',
  ELT(town, '02108', '80202', '78701', '97201', '53703')
FROM people;

INSERT INTO store_commodity VALUES
  (1, '00501', 'Rolled oats', 2.39, 40, UTC_DATE()),
  (1, '00502', 'Brown rice', 3.10, 25, UTC_DATE()),
  (2, '00501', 'Rolled oats', 2.45, 12, UTC_DATE());

DELIMITER //

CREATE PROCEDURE run_statement(statement TEXT)
BEGIN
  SET @statement = statement;
  PREPARE prepared FROM @statement;
  EXECUTE prepared;
  DEALLOCATE PREPARE prepared;
END//

-- At least 90 orders, from the next customers in turn: 14 days reach them all.
CREATE PROCEDURE make_up_orders(the_day DATE)
BEGIN
  DELETE FROM orders WHERE order_date = the_day;
  INSERT INTO orders (customer_id, order_date, status, total)
  WITH RECURSIVE numbers (n) AS (
    SELECT 0 UNION ALL
    SELECT n + 1 FROM numbers WHERE n < 90 + 6 * WEEKDAY(the_day) + CRC32(the_day) % 10)
  SELECT customer_id, the_day,
    ELT(1 + CRC32(MD5(CONCAT(n, the_day))) % 5, 'paid', 'paid', 'shipped', 'shipped', 'returned'),
    5 + CRC32(MD5(CONCAT(the_day, n))) % 12000 / 100
  FROM numbers JOIN customers ON customer_id = 1 + (TO_DAYS(the_day) * 90 + n) % 1200;
END//

CREATE PROCEDURE make_up_events(the_day DATE)
BEGIN
  DECLARE log_table TEXT DEFAULT DATE_FORMAT(the_day, 'event_log_%Y%m%d');
  CALL run_statement(CONCAT(
    'CREATE TABLE IF NOT EXISTS ', log_table, ' (id INT PRIMARY KEY, event JSON)'));
  CALL run_statement(CONCAT('DELETE FROM ', log_table));
  SET @the_day = the_day;
  CALL run_statement(CONCAT('INSERT INTO ', log_table, '
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 500)
    SELECT n, JSON_OBJECT(
      ''timestamp'', DATE_FORMAT(TIMESTAMP(@the_day) + INTERVAL n * 172 SECOND, ''%Y-%m-%dT%TZ''),
      ''user_id'', 1 + CRC32(MD5(CONCAT(n, @the_day))) % 1200,
      ''event_id'', MD5(CONCAT(@the_day, n)))
    FROM numbers'));
END//

-- Today and the 14 days before it, in UTC. Today is made whole, so at midnight yesterday is there.
CREATE PROCEDURE make_up_days()
BEGIN
  DECLARE the_day DATE DEFAULT UTC_DATE();
  DECLARE first_day DATE DEFAULT the_day - INTERVAL 14 DAY;
  IF GET_LOCK(CONCAT(DATABASE(), '.make_up_days'), 60) THEN
    WHILE the_day >= first_day DO
      IF NOT EXISTS (SELECT 1 FROM made_up_days WHERE day = the_day) THEN
        CALL make_up_events(the_day);
        CALL make_up_orders(the_day);
        INSERT INTO made_up_days VALUES (the_day);
      END IF;
      SET the_day = the_day - INTERVAL 1 DAY;
    END WHILE;
    DO RELEASE_LOCK(CONCAT(DATABASE(), '.make_up_days'));
  END IF;
END//

DELIMITER ;

CALL make_up_days();
