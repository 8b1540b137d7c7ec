__device__ float offset = 4;
__device__ float step_of(int i) { return i % 3; }
