"""A reconciled warehouse of New York's taxi and for-hire trips."""
