CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, points int NOT NULL DEFAULT 0);
CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL, price numeric(8, 2) NOT NULL, sold int NOT NULL DEFAULT 0);
CREATE TABLE orders (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  customer_id int NOT NULL REFERENCES customers,
  product_id int NOT NULL REFERENCES products,
  placed_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE reviews (product_id int, customer_id int, stars int NOT NULL, PRIMARY KEY (product_id, customer_id));

INSERT INTO customers SELECT n, 'Customer ' || n FROM generate_series(1, 1000) n;
INSERT INTO products SELECT n, 'Product ' || n, n * 0.25 FROM generate_series(1, 200) n;
INSERT INTO reviews SELECT 1 + n % 200, n, 1 + n % 5 FROM generate_series(1, 1000) n;
