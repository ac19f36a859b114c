"""When a road will ice."""
