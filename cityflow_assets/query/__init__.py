"""Questions asked in SQL, of the warehouse and of loose files, and the answers taken away."""
