// Kernels for the speed benchmark. Each gets two buffers of 4 MiB, and runs as 64 workgroups of 256.
#include <hip/hip_runtime.h>

#define KERNEL(name, type) extern "C" __global__ __launch_bounds__(256) void name(const type *in, type *out)

__device__ static unsigned global_id() { return blockIdx.x * 256 + threadIdx.x; }

// Hashing, with a data-dependent branch and a table look-up.
KERNEL(integer, unsigned) {
    unsigned h = in[global_id()] + global_id(), sum = 0;
    for (unsigned round = 0; round < 1000; round++) {
        h = (h ^ h >> 16) * 0x85ebca6b + round;
        h = (h ^ h >> 13) * 0xc2b2ae35;
        sum += h % 1000003 + __popc(h) + (h >> 7 | h << 25);
        if (round % 8 == 0 && h & 1) sum ^= in[h % 4096];
    }
    out[global_id()] = sum;
}

// Forces between bodies.
KERNEL(f32, float) {
    float x = in[global_id()], y = in[global_id() + 1], force_x = 0, force_y = 0;
    for (int other = 0; other < 2000; other += 2) {
        float dx = in[other] - x, dy = in[other + 1] - y;
        float pull = __builtin_amdgcn_rsqf(fmaxf(dx * dx + dy * dy, 0.01f));
        force_x += dx * pull * pull * pull, force_y += dy * pull * pull * pull;
    }
    out[global_id()] = force_x + force_y;
}

// A tiled matrix product.
KERNEL(f32_through_lds, float) {
    __shared__ float a[16][16], b[16][16];
    unsigned x = threadIdx.x % 16, y = threadIdx.x / 16;
    unsigned row = blockIdx.x / 8 * 16 + y, column = blockIdx.x % 8 * 16 + x;
    float sum = 0;
    for (unsigned first = 0; first < 4096; first += 16) {
        a[y][x] = in[row * 4096 + first + x], b[y][x] = in[(first + y) * 128 + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    out[row * 128 + column] = sum;
}

KERNEL(streaming, float) {
    for (int pass = 0; pass < 20; pass++)
        for (unsigned i = global_id(); i < 1 << 20; i += 64 * 256) out[i] = in[i] * 3 + out[i];
}

using half2_t = _Float16 __attribute__((ext_vector_type(2)));

KERNEL(f16, half2_t) {
    half2_t x = in[global_id()], y = x;
    for (int round = 0; round < 500; round++) y = y * x * _Float16(0.25) + x;
    out[global_id()] = y;
}

#ifdef __GFX9__
using half4_t = _Float16 __attribute__((ext_vector_type(4)));
using float4_t = float __attribute__((ext_vector_type(4)));

KERNEL(mfma, half4_t) {
    float4_t sums = {};
    for (int step = 0; step < 200; step++)
        sums = __builtin_amdgcn_mfma_f32_16x16x16f16(in[global_id() + step], in[global_id()], sums, 0, 0, 0);
    out[global_id()] = __builtin_convertvector(sums, half4_t);
}
#endif
