// The fused transforms along sides of 256 to 2560 pixels.
// xtask: include fused
#include "entries.cuh"

FUSED(16, 3, 2)
