"""A barge operator that takes bookings and payments, and fails on request."""
