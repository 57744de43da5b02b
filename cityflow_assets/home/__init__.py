"""A home: the one folder that holds all state, and the records kept in it."""
