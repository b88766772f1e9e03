#!/usr/bin/env bash
# s3.sh DIRECTORY PORT runs MinIO for trials, on loopback, until it gets SIGINT. It has the bucket
# archive, and takes the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
set -euo pipefail

mkdir -p "$1/data/archive"
export MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY
export MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off
exec minio server --quiet --anonymous --certs-dir "$1/certs" --address "127.0.0.1:$2" "$1/data"
