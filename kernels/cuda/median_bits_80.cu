// The median of neighbourhoods whose tiles reach more than 40 bricks.
// xtask: option -default-device
#include "median_bits.cuh"
MEDIAN_BY_BITS(80, 512, 1)
