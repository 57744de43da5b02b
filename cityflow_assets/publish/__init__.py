"""A release: the warehouse and the site, built from committed months and swapped in whole."""
