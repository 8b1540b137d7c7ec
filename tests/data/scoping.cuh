#pragma once

#define WIDTH 1

__device__ inline int width_from_header() { return WIDTH; }
