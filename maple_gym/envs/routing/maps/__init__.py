"""From whatever names a map to the arrays that a car drives on."""
