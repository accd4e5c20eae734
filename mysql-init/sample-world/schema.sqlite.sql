CREATE TABLE country (
  Code text NOT NULL PRIMARY KEY,
  Name text NOT NULL,
  Capital integer,
  Code2 text NOT NULL
);

CREATE TABLE city (
  ID integer PRIMARY KEY,
  Name text NOT NULL,
  CountryCode text NOT NULL,
  District text NOT NULL,
  Info json
);

CREATE TABLE countryinfo (
  doc json,
  _id text AS (json_extract(doc, '$._id')) STORED NOT NULL UNIQUE
);

CREATE TABLE countrylanguage (
  CountryCode text NOT NULL REFERENCES country (Code),
  Language text NOT NULL,
  IsOfficial text NOT NULL,
  Percentage decimal(4, 1) NOT NULL,
  PRIMARY KEY (CountryCode, Language)
);
