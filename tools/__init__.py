"""Building, serving and running. Apart from the build, the standard library alone."""
