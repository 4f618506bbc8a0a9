// Times CUB on 2^26 random words, and prints the median milliseconds of reduce, prefix sum and key-value sort.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <vector>

constexpr int COUNT = 1 << 26, ROUNDS = 11;

void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    std::exit(1);
}

__global__ void scramble(unsigned* words) {
    unsigned long long index = blockIdx.x * blockDim.x + threadIdx.x, word = index + 1;
    for (int round = 0; round < 3; round++) word = (word ^ word >> 31) * 0x9e3779b97f4a7c15ull;
    words[index] = word >> 32;
}

template <class Algorithm> void print_time(Algorithm run) {
    size_t size = 0;
    void* scratch = nullptr;
    check(run(scratch, size));
    check(cudaMalloc(&scratch, size));
    std::vector<cudaEvent_t> marks(ROUNDS + 1);
    for (auto& mark : marks) {
        check(cudaEventCreate(&mark));
        check(run(scratch, size));
        check(cudaEventRecord(mark));
    }
    check(cudaDeviceSynchronize());
    std::vector<float> times(ROUNDS);
    for (int round = 0; round < ROUNDS; round++) check(cudaEventElapsedTime(&times[round], marks[round], marks[round + 1]));
    std::sort(times.begin(), times.end());
    std::printf("%f\n", times[ROUNDS / 2]);
    check(cudaFree(scratch));
}

int main() {
    unsigned *keys, *values, *new_keys, *new_values;
    for (auto words : {&keys, &values, &new_keys, &new_values}) {
        check(cudaMalloc(words, COUNT * sizeof(unsigned)));
        scramble<<<COUNT / 256, 256>>>(*words);
    }
    print_time([&](void* scratch, size_t& size) { return cub::DeviceReduce::Sum(scratch, size, keys, new_keys, COUNT); });
    print_time([&](void* scratch, size_t& size) { return cub::DeviceScan::InclusiveSum(scratch, size, keys, new_keys, COUNT); });
    print_time([&](void* scratch, size_t& size) {
        return cub::DeviceRadixSort::SortPairs(scratch, size, keys, new_keys, values, new_values, COUNT);
    });
}
