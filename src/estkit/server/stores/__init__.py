"""Stores for conversation state, idempotency records and the alert outbox."""
