broker: ${BROKER_URL}
redis: ${REDIS_URL}
monitorSeconds: 2
databases:
  shop: ${SHOP_URL}
  copy: ${COPY_URL}
queueMaps:
  shop_to_copy:
    source: shop
    target: copy
    subscriptions:
      # `reviews` is left out, for you to add in the console.
      - table: public.customers
        conflictRule: A
      - table: public.products
      - table: public.orders
