// Runs the kernel `test` of a code object on the first GPU through ROCr alone: client FILE PRIVATE_BYTES GROUP_BYTES.
// It prints the GPU's names, checks ROCr's own copies, and prints the first word of the kernel's second buffer.
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstdio>
#include <cstdlib>

#define HSA(call) \
    if (hsa_status_t status = call; status != HSA_STATUS_SUCCESS) printf("%s: %#x\n", #call, status), exit(1)

static hsa_agent_t gpu;
static hsa_region_t region, vram;

static hsa_status_t find_gpu(hsa_agent_t agent, void *) {
    hsa_device_type_t type;
    HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_GPU) gpu = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t find_region(hsa_region_t candidate, void *) {
    uint32_t flags = 0;
    HSA(hsa_region_get_info(candidate, HSA_REGION_INFO_GLOBAL_FLAGS, &flags));
    if (flags & HSA_REGION_GLOBAL_FLAG_KERNARG) region = candidate;
    if (flags & HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED && !vram.handle) vram = candidate;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t print_isa(hsa_isa_t isa, void *) {
    char name[128] = {};
    HSA(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name));
    printf(" %s", name);
    return HSA_STATUS_SUCCESS;
}

static void queue_failed(hsa_status_t status, hsa_queue_t *, void *) {
    printf("queue error %#x\n", status);
    fflush(stdout);
    _Exit(1);
}

// ROCr does these with kernels of its own: a fill, an aligned copy and a misaligned one.
static void fill_and_copy() {
    constexpr size_t SIZE = 300000, GAP = 1001;
    unsigned char *host, *first, *second;
    HSA(hsa_memory_allocate(region, SIZE, (void **)&host));
    HSA(hsa_memory_allocate(vram, SIZE, (void **)&first));
    HSA(hsa_memory_allocate(vram, SIZE, (void **)&second));
    for (size_t i = 0; i < SIZE; i++) host[i] = i % 251;
    HSA(hsa_amd_memory_fill(second, 0xabababab, SIZE / 4));
    HSA(hsa_memory_copy(first, host, SIZE));
    HSA(hsa_memory_copy(second + GAP, first, SIZE - 2 * GAP));
    HSA(hsa_memory_copy(host, second, SIZE));
    for (size_t i = 0; i < SIZE; i++)
        if (host[i] != (i < GAP || i >= SIZE - GAP ? 0xab : (i - GAP) % 251)) printf("byte %zu is wrong\n", i), exit(1);
}

int main(int, char **argv) {
    char name[64];
    HSA(hsa_init());
    HSA(hsa_iterate_agents(find_gpu, nullptr));
    HSA(hsa_agent_iterate_regions(gpu, find_region, nullptr));
    HSA(hsa_agent_get_info(gpu, HSA_AGENT_INFO_NAME, name));
    printf("%s:", name);
    HSA(hsa_agent_iterate_isas(gpu, print_isa, nullptr));
    puts(".");
    fill_and_copy();

    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    hsa_executable_symbol_t symbol;
    HSA(hsa_code_object_reader_create_from_file(open(argv[1], O_RDONLY), &reader));
    HSA(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable));
    HSA(hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr));
    HSA(hsa_executable_freeze(executable, nullptr));
    HSA(hsa_executable_get_symbol_by_name(executable, "test.kd", &gpu, &symbol));

    hsa_queue_t *queue;
    uint32_t *memory;
    HSA(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, queue_failed, nullptr, 0, 0, &queue));
    HSA(hsa_memory_allocate(region, 3 * 4096, (void **)&memory));
    ((uint32_t **)memory)[0] = memory + 1024, ((uint32_t **)memory)[1] = memory + 2048;
    auto &packet = *(hsa_kernel_dispatch_packet_t *)queue->base_address;
    packet.workgroup_size_x = packet.workgroup_size_y = packet.workgroup_size_z = 1;
    packet.grid_size_x = packet.grid_size_y = packet.grid_size_z = packet.setup = 1;
    packet.private_segment_size = atoi(argv[2]), packet.group_segment_size = atoi(argv[3]);
    packet.kernarg_address = memory;
    HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object));
    HSA(hsa_signal_create(1, 0, nullptr, &packet.completion_signal));
    packet.header = HSA_PACKET_TYPE_KERNEL_DISPATCH;
    hsa_signal_store_screlease(queue->doorbell_signal, hsa_queue_add_write_index_screlease(queue, 1));
    hsa_signal_t done = packet.completion_signal;
    while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, -1, HSA_WAIT_STATE_BLOCKED)) {}
    printf("result %u\n", memory[2048]);
    HSA(hsa_queue_destroy(queue));
    HSA(hsa_shut_down());
}
