"""Private, but for `jit`: users' functions, recorded and replayed."""
