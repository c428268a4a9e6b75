// The kernels of the random programs. Each has a thread for each element of a box.

struct Place {
    unsigned x, y, z, index;
};

static __device__ Place place() {
    return {threadIdx.x, blockIdx.x, blockIdx.y, (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x};
}

extern "C" __global__ void add(float* to, const float* from) { to[place().index] += from[place().index]; }

extern "C" __global__ void sample(float* to, cudaTextureObject_t from) {
    const Place at = place();
    to[at.index] = tex3D<float>(from, at.x + 0.5f, at.y + 0.5f, at.z + 0.5f);
}

extern "C" __global__ void store(cudaSurfaceObject_t to, const float* from) {
    const Place at = place();
    surf3Dwrite(from[at.index], to, at.x * sizeof(float), at.y, at.z);
}
