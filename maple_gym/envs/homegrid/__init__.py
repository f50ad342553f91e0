"""HomeGrid-v0: a robot that runs errands in a house."""
