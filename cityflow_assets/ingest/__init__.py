"""From one source file to trips, quarantine and flagged rows that add up to it."""
