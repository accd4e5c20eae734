# yaml-language-server: $schema=../../suite.schema.json
description: The file people.csv, checked where it lies.
owner: shop-team

columns:
  id: [not_null, unique]
  name: [not_null]
  email:
    - matches: '^[^@ ]+@[^@ ]+$'
  joined_on:
    - expect_column_values_to_match_strftime_format: "%Y-%m-%d"
  age:
    - expect_column_median_to_be_between: {min_value: 25, max_value: 55}

checks:
  - row_count: {min_value: 10, max_value: 1000}
