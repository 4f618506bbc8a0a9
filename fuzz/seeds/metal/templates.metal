#include <metal_stdlib>
using namespace metal;
constant bool use_bias [[function_constant(0)]];
constant float taps[] = {0.25f, 0.5f, 0.25f};
enum class Mode : uchar { Sum, Max };
template <typename T> struct Limits { static constexpr constant T low = 0; };
template <> struct Limits<half> { static constexpr constant half low = -1.h; };
struct Base { packed_float3 at; union { uint bits; float number; }; };
struct Cell : Base {
    Cell(float x) { number = x; }
    float operator()(int i) const thread { return at[i] * number; }
};
template <typename... Ts> auto total(Ts... xs) { return (xs + ...); }

template <typename T, int N, Mode M = Mode::Sum>
kernel void reduce(device const T *in [[buffer(0)]], device atomic_uint *out, constant uint &count,
                   threadgroup T *scratch [[threadgroup(0)]], uint id [[thread_position_in_grid]]) {
    static_assert(N > 0 && sizeof(T) <= 4, "narrow types only");
    T sum = Limits<T>::low;
    for (device const T *p = in + id; p < in + count; p += N) {
        if constexpr (M == Mode::Sum) sum += *p; else sum = max(sum, p[0]);
    }
    for (float tap : taps) sum += static_cast<T>(Cell(tap)(id % 3));
    auto twice = [&](T x) { return total(x, x, sum); };
    scratch[id] = simd_sum(twice(sum));
    threadgroup_barrier(mem_flags::mem_threadgroup);
    atomic_fetch_add_explicit(out, as_type<uint>(float(scratch[0])), memory_order_relaxed);
}
template [[host_name("reduce_half")]] kernel decltype(reduce<half, 4>) reduce<half, 4>;
