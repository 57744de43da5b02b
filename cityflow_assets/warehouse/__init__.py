"""The Python side of the dbt project, the metric catalogue, and reconcile."""
