// The Gaussian blur of `u8`, at a short reach.
// xtask: option -default-device
#include "gaussian_one_pass.cuh"
BLUR_IN_ONE_PASS(u8, 4, 4)
BLUR_IN_ONE_PASS(u8, 8, 8)
BLUR_IN_ONE_PASS(u8, 10, 4)
