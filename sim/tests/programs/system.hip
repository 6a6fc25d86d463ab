// What the simulated driver must get right, beyond running kernels. The tests run one case at a time.
#include <hip/hip_cooperative_groups.h>

#include <cassert>

#include "gpu.h"

KERNEL count(u32 *out, u32 first) { out[global_id()] = first + global_id(); }

CASE(each_gpu) {
    int gpus;
    HIP(hipGetDeviceCount(&gpus));
    for (int gpu = 0; gpu < gpus; gpu++) {
        hipDeviceProp_t properties;
        HIP(hipSetDevice(gpu));
        HIP(hipGetDeviceProperties(&properties, gpu));
        printf("GPU %d is %.*s, revision %d\n", gpu, int(strcspn(properties.gcnArchName, ":")),
               properties.gcnArchName, properties.asicRevision);
        Buffer<u32> out(256);
        count<<<2, 128>>>(out, gpu);
        expect_equal(out.read(), tabulate(256, [&](int i) { return u32(gpu + i); }));
    }
}

// Large enough that the runtime pins the program's own memory, and would use SDMA.
CASE(large_copies) {
    auto data = random_bits<u8>((40 << 20) + 3);
    expect_equal(Buffer(data).read(), data);
}

CASE(host_memory_and_streams) {
    u32 *shared;
    hipStream_t first, second;
    hipEvent_t done;
    HIP(hipHostMalloc(&shared, 4096));
    HIP(hipStreamCreate(&first));
    HIP(hipStreamCreate(&second));
    HIP(hipEventCreate(&done));
    count<<<8, 128, 0, first>>>(shared, 1);
    HIP(hipEventRecord(done, first));
    HIP(hipStreamWaitEvent(second, done));
    count<<<1, 128, 0, second>>>(shared, 5000);
    HIP(hipStreamSynchronize(second));
    expect_equal(vector<u32>(shared, shared + 1024),
                 tabulate(1024, [](int i) { return u32(i + (i < 128 ? 5000 : 1)); }));
}

KERNEL rotate(u32 *values, u32 *out) {
    auto grid = cooperative_groups::this_grid();
    values[grid.thread_rank()] = grid.thread_rank();
    grid.sync();
    out[grid.thread_rank()] = values[(grid.thread_rank() + 1000) % grid.size()];
}

CASE(cooperative) {
    int per_unit;
    HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, rotate, 256, 0));
    int groups = per_unit * device_properties().multiProcessorCount, n = groups * 256;
    Buffer<u32> values(n), out(n);
    void *pointers[] = {&values.data, &out.data};
    HIP(hipLaunchCooperativeKernel(rotate, groups, 256, pointers, 0, nullptr));
    expect_equal(out.read(), tabulate(n, [&](int i) { return u32((i + 1000) % n); }));
}

KERNEL reverse(const u32 *in, u32 *out, int n) {
    volatile u32 local[500];
    for (int i = 0; i < n; i++) local[i] = in[i] + global_id();
    out[global_id()] = local[n - 1 - global_id() % n];
}

CASE(scratch) {
    auto in = random_bits<u32>(500);
    Buffer gpu_in(in);
    for (int round = 0; round < 2; round++) {
        Buffer<u32> out(1024);
        reverse<<<8, 128>>>(gpu_in, out, 500);
        expect_equal(out.read(), tabulate(1024, [&](int i) { return in[499 - i % 500] + i; }));
    }
}

// Division is a sequence of helper instructions, and must be exact for all operands, subnormal ones too.
template <class T, class Bits> BOTH Bits quotient(u64 seed) {
    T q = bit_cast<T>(Bits(seed)) / bit_cast<T>(Bits(seed * 0x9e3779b97f4a7c15 >> (64 - 8 * sizeof(T))));
    return q != q ? 0 : bit_cast<Bits>(q);
}

BOTH u64 quotients(u64 seed) {
    return quotient<double, u64>(seed) + quotient<float, u32>(seed) * 3ull + quotient<f16, u16>(seed);
}

MAP_CASE(division, quotients, random_bits<u64>(200000))

KERNEL sines(const double *in, double *out) { out[global_id()] = sin(in[global_id()]); }

// Reducing a huge angle takes bits from far down in 2/pi.
CASE(huge_angles) {
    auto in = tabulate(1024, [](int i) { return ldexp(1 + (random_source.bits() >> 12) * 0x1p-52, i); });
    Buffer gpu_in(in);
    Buffer<double> out(in.size());
    sines<<<8, 128>>>(gpu_in, out);
    expect_close(out.read(), tabulate(1024, [&](int i) { return sin(in[i]); }), 1e-15);
}

KERNEL speak(int limit) {
    if (threadIdx.x == 70) printf("%s from item %d of group %d\n", "hello", threadIdx.x, blockIdx.x);
    assert(threadIdx.x < limit);
}

CASE(print) { speak<<<3, 128>>>(128), finish(); }
CASE(false_assertion) { speak<<<1, 64>>>(63), finish(); }
CASE(wild_store) { count<<<1, 64>>>((u32 *)0x123000, 0), finish(); }
