"""The rules of a road network, with no I/O: fusion, alert episodes, and the verification of past nights."""
