REPLACE INTO city (ID, Name, CountryCode, District, Info) VALUES
  (-1, 'Atlantis', 'ATL', 'Lost', '{"Population": 20000}'),
  (-2, 'Ghost Town', 'USA', 'Nevada', '{"Population": -40}'),
  (-3, 'Lowercase', 'nld', 'Utrecht', '{"Population": 5000}');
SELECT 'Planted 3 bad rows in city. `make run` finds them; `make heal` takes them out.';
