// The Gaussian blur of `f32`, at a short reach.
// xtask: option -default-device
#include "gaussian_one_pass.cuh"
BLUR_IN_ONE_PASS(f32, 4, 4)
BLUR_IN_ONE_PASS(f32, 8, 8)
BLUR_IN_ONE_PASS(f32, 10, 4)
