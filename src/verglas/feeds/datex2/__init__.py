"""DATEX II version 3: measured weather, and the table of its sites."""
