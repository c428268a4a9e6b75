// The median of neighbourhoods whose tiles reach up to 40 bricks.
// xtask: option -default-device
#include "median_bits.cuh"
MEDIAN_BY_BITS(40, 256, 3)
