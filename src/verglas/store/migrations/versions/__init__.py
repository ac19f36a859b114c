"""One module for each released revision of the tables. None is ever edited."""
