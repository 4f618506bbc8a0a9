// What the ports of the gallery's simulations share. They follow `prelude.cuh`.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

constexpr int STEPS = 20, ROUNDS = 5, THREADS = 256;
constexpr float GRAVITY = -9.8f, PI = 3.14159265f;

void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

int groups(size_t count) { return (count + THREADS - 1) / THREADS; }

template <class T> T* allocate(size_t count) {
    T* memory;
    check(cudaMalloc(&memory, count * sizeof(T)));
    return memory;
}

template <class T> std::vector<T> read_start() {
    std::vector<T> particles(std::filesystem::file_size("start") / sizeof(T));
    std::ifstream("start", std::ios::binary).read((char*)particles.data(), particles.size() * sizeof(T));
    return particles;
}

// Runs the steps as a graph, and prints the milliseconds of one and the sum of the squared speeds at the end.
template <class T, class Step> void measure(std::vector<T> state, T* particles, Step step) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t steps;
    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    for (int i = 0; i < STEPS; i++) step(stream);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&steps, graph));

    std::vector<double> times;
    for (int round = 0; round < ROUNDS; round++) {
        check(cudaMemcpy(particles, state.data(), state.size() * sizeof(T), cudaMemcpyHostToDevice));
        check(cudaDeviceSynchronize());
        auto start = std::chrono::steady_clock::now();
        check(cudaGraphLaunch(steps, stream));
        check(cudaDeviceSynchronize());
        times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    check(cudaMemcpy(state.data(), particles, state.size() * sizeof(T), cudaMemcpyDeviceToHost));
    double energy = 0;
    for (T& p : state) energy += p.velocity.x * p.velocity.x + p.velocity.y * p.velocity.y + p.velocity.z * p.velocity.z;
    printf("%f %f\n", times[ROUNDS / 2] / STEPS, energy);
}
