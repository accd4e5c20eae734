-- The made-up shop of the guides. An order has come every six minutes for 40 days.

DROP DATABASE IF EXISTS shop;
CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;

CREATE TABLE customers (
  id INT AUTO_INCREMENT PRIMARY KEY,
  email VARCHAR(80) NOT NULL,
  name VARCHAR(40) NOT NULL,
  country CHAR(2) NOT NULL
);
INSERT INTO customers
SELECT seq, CONCAT('buyer', seq, '@example.com'),
  CONCAT(ELT(1 + seq % 5, 'Ada', 'José', 'Cleo', 'Dev', 'Elif'), ' ',
    ELT(1 + seq % 7, 'Alder', 'Birch', 'Cedar', 'Hazel', 'Larch', 'Maple', 'Rowan')),
  ELT(1 + seq % 4, 'DE', 'FR', 'NO', 'US')
FROM seq_1_to_2000;

CREATE TABLE products (
  id INT AUTO_INCREMENT PRIMARY KEY,
  sku VARCHAR(12) NOT NULL UNIQUE,
  price DECIMAL(8, 2) NOT NULL,
  cost DECIMAL(8, 2) NOT NULL,
  details JSON
);
INSERT INTO products
SELECT seq, CONCAT('SKU-', 1000 + seq), 10 + seq * 0.25, 6 + seq * 0.1,
  JSON_OBJECT('grams', 100 + seq)
FROM seq_1_to_200;

CREATE TABLE orders (
  id INT AUTO_INCREMENT PRIMARY KEY,
  customer_id INT NOT NULL,
  channel VARCHAR(10) NOT NULL,
  status VARCHAR(10) NOT NULL,
  net DECIMAL(8, 2) NOT NULL,
  tax DECIMAL(8, 2) NOT NULL,
  total DECIMAL(8, 2) NOT NULL,
  created_at DATETIME NOT NULL,
  shipped_at DATETIME,
  INDEX (created_at),
  FOREIGN KEY (customer_id) REFERENCES customers (id)
);
INSERT INTO orders
SELECT seq, 1 + CRC32(seq) % 2000, ELT(1 + seq % 4, 'web', 'web', 'app', 'kiosk'),
  IF(seq > 9500, 'paid', 'shipped'), net, ROUND(net / 5, 2), net + ROUND(net / 5, 2),
  made, IF(seq > 9500, NULL, made + INTERVAL 10 HOUR)
FROM (
  SELECT seq, 10 + (1 + seq % 200) * 0.25 AS net,
    NOW() - INTERVAL (9600 - seq) * 6 + 1 MINUTE AS made
  FROM seq_1_to_9600
) AS numbered;

CREATE TABLE order_lines (
  order_id INT NOT NULL,
  line INT NOT NULL,
  product_id INT NOT NULL,
  amount DECIMAL(8, 2) NOT NULL,
  PRIMARY KEY (order_id, line)
);
INSERT INTO order_lines SELECT id, 1, 1 + id % 200, net FROM orders;
