"""The gRPC adapter: its server, a handler for each shape of call, messages and statuses."""
