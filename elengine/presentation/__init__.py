"""Table and plot types, and number formatting."""
