"""Citi Bike's live feed, and the rides simulated from it. Real rides go the way of every trip."""
