# yaml-language-server: $schema=../../suite.schema.json
description: The languages of each country, and the share of its people who speak them.
owner: geo-team

columns:
  CountryCode:
    - not_null
    - references: country.Code
  Language: [not_blank]
  IsOfficial:
    - not_null
    - in_set: [T, F]
  Percentage:
    - not_null
    - between: {min_value: 0, max_value: 100}

checks:
  - row_count: {min_value: 700, max_value: 1500}
  - expect_compound_columns_to_be_unique:
      column_list: [CountryCode, Language]
  - sql:
      name: shares add up to at most 100%
      severity: warning
      query: |
        SELECT l.CountryCode, SUM(l.Percentage) AS total
        FROM {batch} l
        GROUP BY l.CountryCode
        HAVING ROUND(SUM(l.Percentage), 1) > 100
