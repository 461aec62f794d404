-- A pgbench script. It drops an old order for each new one, so that the shop does not grow for ever.
\set customer random(1, 1000)
\set product random_exponential(1, 200, 5)
BEGIN;
UPDATE customers SET points = points + 1 WHERE id = :customer;
UPDATE products SET sold = sold + 1 WHERE id = :product;
INSERT INTO orders (customer_id, product_id) VALUES (:customer, :product) RETURNING id \gset
DELETE FROM orders WHERE id = :id - 5000;
COMMIT;
