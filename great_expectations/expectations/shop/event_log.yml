# yaml-language-server: $schema=../../suite.schema.json
description: Yesterday's events, one JSON document in each row.
owner: shop-team
table: event_log_{{ yesterday_ds_nodash }}

columns:
  event.event_id: [not_blank]
