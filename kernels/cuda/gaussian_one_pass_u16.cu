// The Gaussian blur of `u16`, at a short reach.
// xtask: option -default-device
#include "gaussian_one_pass.cuh"
BLUR_IN_ONE_PASS(u16, 4, 4)
BLUR_IN_ONE_PASS(u16, 8, 8)
BLUR_IN_ONE_PASS(u16, 10, 4)
