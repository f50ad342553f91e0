"""Compile a map, from any kind of source, into the arrays that a car drives on."""
