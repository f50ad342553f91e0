"""The conformance suite checks that an environment keeps the library's promises."""
