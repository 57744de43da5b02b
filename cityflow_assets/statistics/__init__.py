"""Analyses of the rollups. Each is a table of the warehouse, built with every release."""
