CREATE TABLE country (
  Code char(3) PRIMARY KEY,
  Name varchar(60) NOT NULL,
  Capital int,
  Code2 char(2) NOT NULL
);

CREATE TABLE city (
  ID int PRIMARY KEY AUTO_INCREMENT,
  Name varchar(60) NOT NULL,
  CountryCode char(3) NOT NULL,
  District varchar(20) NOT NULL,
  Info json
);

CREATE TABLE countryinfo (
  doc json,
  _id varbinary(32) AS (doc ->> '$._id') STORED PRIMARY KEY
);

CREATE TABLE countrylanguage (
  CountryCode char(3) NOT NULL,
  Language varchar(40) NOT NULL,
  IsOfficial enum('T', 'F') NOT NULL,
  Percentage decimal(4, 1) NOT NULL,
  PRIMARY KEY (CountryCode, Language),
  FOREIGN KEY (CountryCode) REFERENCES country (Code)
);
