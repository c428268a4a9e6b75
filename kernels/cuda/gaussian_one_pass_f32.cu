// The Gaussian blur of `f32`, at a short reach.
// xtask: option -default-device
#include "gaussian_one_pass.cuh"
GAUSSIAN_IN_ONE_PASS(f32)
