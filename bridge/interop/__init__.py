"""Private: calls between Python and JavaScript, with arrays on the heap or on the GPU."""
