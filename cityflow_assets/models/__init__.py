"""Running the dbt project: the dimensions once, and the trips and rollups of each month."""
