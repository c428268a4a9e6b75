// The Gaussian blur of `u16`, at a short reach.
// xtask: option -default-device
#include "gaussian_one_pass.cuh"
GAUSSIAN_IN_ONE_PASS(u16)
