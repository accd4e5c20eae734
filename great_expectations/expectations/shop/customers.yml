# yaml-language-server: $schema=../../suite.schema.json
description: Everyone who has ordered.
owner: shop-team
sensitive: [first_name, last_name, email, phone_number, address]

columns:
  customer_id: [not_null, unique]
  first_name: [not_blank]
  email:
    - unique: {ignore_case: true}
    - matches: '^[^@ ]+@[^@ ]+$'
  zip_code:
    - matches: "^[0-9]{5}$"

checks:
  - row_count: {min_value: 1000}
  - row_count: {min_value: 100, by: state, where: country = 'US'}
  - same_as: {to: shop_exports.first_customers, where: customer_id <= 50}
  - steady: {of: growth, severity: warning}
