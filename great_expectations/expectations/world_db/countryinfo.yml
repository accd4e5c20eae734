# yaml-language-server: $schema=../../suite.schema.json
description: One JSON document of facts for each country.
owner: geo-team

columns:
  doc._id: [not_blank, unique]
  doc.Code:
    - not_null
    - unique
    - references: country.Code
  doc.Name: [not_blank]
  # The sample world has no GNP, year of independence or life expectancy, hence `allow_empty`.
  doc.GNP:
    - between: {min_value: 0, allow_empty: true}
  doc.IndepYear:
    - between: {min_value: -3000, max_value: 2100, allow_empty: true}
  doc.geography.Continent:
    - not_null
    - in_set: [Africa, Antarctica, Asia, Europe, North America, Oceania, South America]
  doc.geography.SurfaceArea:
    - not_null
    - between: {min_value: 0, max_value: 18000000, description: In square kilometres.}
  doc.demographics.Population:
    - not_null
    - between: {min_value: 0, max_value: 2000000000}
    - expect_column_sum_to_be_between:
        name: adds up to the world's population
        min_value: 5000000000
        max_value: 10000000000
  doc.demographics.LifeExpectancy:
    - between: {min_value: 30, max_value: 100, allow_empty: true}

checks:
  - row_count: {min_value: 230, max_value: 260}
  - sql:
      name: holds at least the people of its cities
      severity: warning
      query: |
        SELECT c.CountryCode, c.in_cities, i.doc ->> '$.demographics.Population' AS in_country
        FROM {batch} i
        JOIN (
          SELECT CountryCode, SUM(Info ->> '$.Population') AS in_cities
          FROM city GROUP BY CountryCode
        ) c ON c.CountryCode = i.doc ->> '$.Code'
        WHERE c.in_cities > i.doc ->> '$.demographics.Population'
