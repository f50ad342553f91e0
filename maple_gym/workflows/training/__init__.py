"""The parts that only the train command needs."""
