// How much output the page keeps, so that an endless loop cannot fill the memory.

/** The last characters that were printed. */
export const MAX_OUTPUT = 40_000;
/** The stretches of a line, each drawn by its lowest and its highest point. */
export const MAX_STRETCHES = 2000;
