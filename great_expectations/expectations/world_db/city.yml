# yaml-language-server: $schema=../../suite.schema.json
description: Cities and their populations.
owner: geo-team

columns:
  ID: [not_null, unique]
  Name:
    - not_blank
    - expect_column_values_to_have_balanced_brackets: {severity: warning}
  CountryCode:
    - not_null
    - matches: "^[A-Z]{3}$"
    - references: country.Code
  District:
    - not_blank: {severity: warning}
    - expect_column_values_to_not_be_in_set:
        name: not just a dash
        value_set: ["-", "–"]
        severity: warning
    - expect_column_values_to_have_balanced_brackets: {severity: warning}
  Info.Population:
    - not_null
    - between: {min_value: 1, max_value: 50000000}
    - expect_column_median_to_be_between:
        description: A load in thousands, or of villages, would move the median out of this range.
        min_value: 100000
        max_value: 400000

checks:
  - row_count: {min_value: 3500, max_value: 5000}
  - expect_compound_columns_to_be_unique:
      name: listed once in its district
      column_list: [Name, CountryCode, District]
      severity: warning
