#!/bin/sh
# Creates the private bucket, and a key that reaches nothing else. It runs at every start.
set -eu

printf '{
  "Version": "2012-10-17",
  "Statement": [{
    "Effect": "Allow",
    "Action": ["s3:ListBucket", "s3:GetObject", "s3:PutObject", "s3:DeleteObject"],
    "Resource": ["arn:aws:s3:::%s", "arn:aws:s3:::%s/*"]
  }]
}' "$DQ_S3_BUCKET" "$DQ_S3_BUCKET" >/tmp/policy.json

mc mb --ignore-existing "stack/$DQ_S3_BUCKET"
mc admin policy create stack data-docs /tmp/policy.json
mc admin user add stack "$DQ_S3_ACCESS_KEY" "$DQ_S3_SECRET_KEY"
mc admin policy attach stack data-docs --user "$DQ_S3_ACCESS_KEY"
