"""The REST adapter: routes, the guard in front of them, and problem documents."""
