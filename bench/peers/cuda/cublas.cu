// Prints the median milliseconds of cuBLAS's product of two 4096 x 4096 matrices of halves, summed as floats.
#include <algorithm>
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_fp16.h>

constexpr int SIDE = 4096, ROUNDS = 5, CALLS = 40;

// As the benchmark's own: tensor cores draw less power, and so run faster, on zeros.
__global__ void fill(half* numbers, unsigned period) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    numbers[index] = __int2half_rn(int(index % period) - int(period / 2));
}

int main() {
    half *left, *right;
    float *sums, one = 1, zero = 0, times[ROUNDS];
    cudaMalloc(&left, SIDE * SIDE * sizeof(half));
    cudaMalloc(&right, SIDE * SIDE * sizeof(half));
    cudaMalloc(&sums, SIDE * SIDE * sizeof(float));
    fill<<<SIDE * SIDE / 256, 256>>>(left, 7);
    fill<<<SIDE * SIDE / 256, 256>>>(right, 11);
    cublasHandle_t handle;
    cublasCreate(&handle);
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    for (float& time : times) {
        cudaEventRecord(start);
        for (int call = 0; call < CALLS; call++) {
            if (cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, right, CUDA_R_16F, SIDE, left,
                             CUDA_R_16F, SIDE, &zero, sums, CUDA_R_32F, SIDE, CUBLAS_COMPUTE_32F,
                             CUBLAS_GEMM_DEFAULT)) {
                return 1;
            }
        }
        cudaEventRecord(end);
        if (cudaEventSynchronize(end) || cudaEventElapsedTime(&time, start, end)) return 1;
    }
    std::sort(times, times + ROUNDS);
    std::printf("%f\n", times[ROUNDS / 2] / CALLS);
}
