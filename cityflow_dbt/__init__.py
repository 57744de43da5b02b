"""The dbt project, importable so that it ships in the wheel."""
