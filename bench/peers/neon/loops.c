// Five of the benchmark's kernels as C without bounds checks, for `count.py`.
//
// clang vectorises only an innermost loop, and may not reorder a sum. So a kernel with a loop comes twice: as it is
// written, and `_turned` so that the loop over threads is innermost.

#include <math.h>

#define KERNEL __attribute__((noinline)) void

typedef struct {
    float x, y, z, w;
} float4;

KERNEL square(float *data, int count) {
    for (int i = 0; i < count; i++) data[i] *= data[i];
}

KERNEL add(const float *left, const float *right, float *restrict sums, int count) {
    for (int i = 0; i < 4 * count; i++) sums[i] = left[i] + right[i];
}

// The edges are apart, or the clamps would keep the loop scalar.
KERNEL jacobi(const float *pressure, const float *divergence, float *restrict result, int size, float alpha, float scale) {
    for (int y = 0; y < size; y++) {
        const float *row = pressure + y * size, *down = y > 0 ? row - size : row, *up = y + 1 < size ? row + size : row;
#define RELAX(x, left, right) \
    result[y * size + x] = (row[left] + row[right] + down[x] + up[x] + alpha * divergence[y * size + x]) * scale
        RELAX(0, 0, 1);
        for (int x = 1; x < size - 1; x++) RELAX(x, x - 1, x + 1);
        RELAX(size - 1, size - 2, size - 1);
    }
}

KERNEL matmul(const float *a, const float *b, float *restrict c, int size) {
    for (int y = 0; y < size; y++) {
        for (int x = 0; x < size; x++) {
            float sum = 0;
            for (int k = 0; k < size; k++) sum += a[y * size + k] * b[k * size + x];
            c[y * size + x] = sum;
        }
    }
}

KERNEL matmul_turned(const float *a, const float *b, float *restrict c, int size) {
    for (int y = 0; y < size; y++) {
        for (int k = 0; k < size; k++) {
            for (int x = 0; x < size; x++) c[y * size + x] += a[y * size + k] * b[k * size + x];
        }
    }
}

static inline float4 pulled(float4 sum, float4 own, float4 other) {
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
    float inverse = 1 / sqrtf(x * x + y * y + z * z + 0.01f), pull = other.w * inverse * inverse * inverse;
    return (float4){sum.x + x * pull, sum.y + y * pull, sum.z + z * pull, 0};
}

KERNEL nbody(const float4 *bodies, float4 *restrict accelerations, int count) {
    for (int own = 0; own < count; own++) {
        float4 sum = {0};
        for (int other = 0; other < count; other++) sum = pulled(sum, bodies[own], bodies[other]);
        accelerations[own] = sum;
    }
}

KERNEL nbody_turned(const float4 *bodies, float4 *restrict accelerations, int count) {
    for (int other = 0; other < count; other++) {
        for (int own = 0; own < count; own++) accelerations[own] = pulled(accelerations[own], bodies[own], bodies[other]);
    }
}

// Not static or constant, so that the kernels cannot be specialised.
float first[1 << 16], second[1 << 16], result[1 << 16];
int size = 64;

int main(void) {
    square(result, size * size);
    add(first, second, result, size * size);
    jacobi(first, second, result, 4 * size, first[0], first[1]);
    matmul(first, second, result, size);
    matmul_turned(first, second, result, size);
    nbody((float4 *)first, (float4 *)result, size);
    nbody_turned((float4 *)first, (float4 *)result, size);
}
