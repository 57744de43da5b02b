"""What is inside a source file: its layout, its rows and its totals."""
