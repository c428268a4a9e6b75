// The Gaussian blur of `u8`, at a short reach.
// xtask: option -default-device
#include "gaussian_one_pass.cuh"
GAUSSIAN_IN_ONE_PASS(u8)
