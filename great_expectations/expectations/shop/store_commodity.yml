# yaml-language-server: $schema=../../suite.schema.json
description: What each store has in stock. A file is loaded only if the table would then pass.
owner: shop-team

columns:
  sku:
    - matches: "^[0-9]{5}$"
  name: [not_blank]
  price:
    - not_null
    - between: {min_value: 0.01, max_value: 1000}
  quantity:
    - between: {min_value: 0}
  counted_on: [not_null]

checks:
  - holds:
      name: stock is worth under a million
      description: More than that is most likely a barcode in the quantity.
      condition: price * quantity < 1000000
      where: quantity > 0
