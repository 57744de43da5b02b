"""All of Dagster: resources, assets, checks, jobs and automation, and the runs of a build."""
