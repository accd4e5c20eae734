# yaml-language-server: $schema=../../suite.schema.json
description: Yesterday's orders. order_date has an index, so only that day's rows are read.
owner: shop-team
where: order_date = '{{ yesterday_ds }}'

columns:
  customer_id:
    - references: customers.customer_id
  status:
    - not_null
    - in_set: [paid, shipped, returned]
  total:
    - not_null
    - between: {min_value: 0.01, max_value: 10000}
