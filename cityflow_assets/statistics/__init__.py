"""Analyses of the rollups. Each is a table of the warehouse, built with every release.

scipy, statsmodels and ruptures are slow to load, so each is imported where it is first needed.
"""
