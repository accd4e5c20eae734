# yaml-language-server: $schema=../../suite.schema.json
description: Countries and territories, with their ISO 3166 codes and capitals.
owner: geo-team

columns:
  Code:
    - not_null
    - unique
    - matches: "^[A-Z]{3}$"
  Code2:
    - not_null
    - unique
    - matches: "^[A-Z]{2}$"
  Name: [not_blank, unique]
  Capital:
    - not_null:
        name: has a capital
        description: Only a territory where nobody lives for good should lack one.
        severity: warning
    - unique
    - references: city.ID

checks:
  - row_count: {min_value: 230, max_value: 260}
  - references:
      name: capital lies in its country
      columns: [Capital, Code]
      to: [city.ID, city.CountryCode]
  - sql:
      name: has a document in countryinfo
      query: |
        SELECT k.Code, k.Name
        FROM {batch} k LEFT JOIN countryinfo i ON i.doc ->> '$.Code' = k.Code
        WHERE i.doc IS NULL
