"""The TLC's taxi zones: their names, their shapes, and which one holds a point."""
