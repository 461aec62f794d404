broker: ${BROKER_URL}
maskKey: ${MASK_KEY}
databases:
  pagila: ${SOURCE_URL}
  reports: ${TARGET_URL}
queueMaps:
  reporting:
    source: pagila
    target: reports
    subscriptions:
      # Active customers only. Their surnames and e-mail addresses never leave the source.
      - table: customer
        target: customers
        where: activebool AND active = 1
        columns: [customer_id, address_id, first_name, last_name, email]
        mask:
          last_name: { keepFirst: 1 }
          email: hash
        derive:
          name: initcap(first_name) || ' ' || last_name
          district: "%GETCOL(district, addresses, address_id, address_id)"
      - table: address
        target: addresses
        columns: [address_id, district]
      # A look-up is made when the customer changes. This carries a changed district to those who live there.
      - table: address
        name: districts
        target: customers
        columns: [address_id, district]
        type: consolidate
        consolidate: one-to-many
      - table: payment
        name: trail
        target: payment_trail
        columns: [payment_id, customer_id, amount]
        type: audit
        load: none
      - table: payment
        name: takings
        target: daily_takings
        type: summary
        summary:
          groupBy: { day: DATE(payment_date), staff_id: staff_id }
          sum: { takings: amount }
          count: payments
