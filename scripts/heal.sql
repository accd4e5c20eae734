DELETE FROM city WHERE ID IN (-1, -2, -3);
SELECT CONCAT('Took ', ROW_COUNT(), ' planted rows out of city.');
