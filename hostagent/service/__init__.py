"""What more than one entry point does: policy, store, host and backends joined into operations."""
