"""Python stubs of the gRPC API."""
