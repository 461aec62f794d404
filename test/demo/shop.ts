export const SHOP = `
  CREATE TYPE order_state AS ENUM ('placed', 'shipped');
  CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, email text UNIQUE);
  CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL, price numeric(8, 2), stock int, tags text[]);
  CREATE TABLE orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer_id int REFERENCES customers, product_id int REFERENCES products,
    state order_state DEFAULT 'placed', placed_at timestamptz DEFAULT now());
  INSERT INTO customers SELECT g, 'Customer ' || g, 'customer' || g || '@example.org' FROM generate_series(1, 5000) g;
  INSERT INTO products SELECT g, 'Product ' || g, g * 0.25, 1000, ARRAY['aisle ' || g % 9] FROM generate_series(1, 500) g;
  INSERT INTO orders (customer_id, product_id) SELECT 1 + g % 5000, 1 + g % 500 FROM generate_series(1, 50000) g`;

export const sale = (n: number) => `
  INSERT INTO orders (customer_id, product_id) VALUES (1 + ${n} * 37 % 5000, 1 + ${n} % 500);
  UPDATE products SET stock = stock - 1 WHERE id = 1 + ${n} % 500;
  UPDATE orders SET state = 'shipped' WHERE id = ${n}`;

/** Outside the configuration's patterns, so that it can be subscribed in the console. */
export const HELP_DESK = `
  CREATE SCHEMA help_desk;
  CREATE TABLE help_desk.agents (id int PRIMARY KEY, name text NOT NULL);
  CREATE TABLE help_desk.tickets (id int PRIMARY KEY, subject text, opened_at timestamptz DEFAULT now());
  INSERT INTO help_desk.agents SELECT g, 'Agent ' || g FROM generate_series(1, 20) g;
  INSERT INTO help_desk.tickets SELECT g, 'Where is order ' || g || '?' FROM generate_series(1, 200000) g`;
