// What Apple's own library is written with. Code that adds overloads to it calls these directly.
// A last argument names a math mode, which here the launch decides.

#define __MATH_1(f) template <typename T> T __metal_##f(T x, int = 0) { return metal::f(x); }
#define __MATH_2(f) template <typename T, typename U> T __metal_##f(T x, U y, int = 0) { return metal::f(x, y); }
#define __MATH_3(f) template <typename T> T __metal_##f(T x, T y, T z, int = 0) { return metal::f(x, y, z); }
#define __SAME(f) template <typename... T> auto __metal_##f(T... arguments) { return metal::f(arguments...); }

__MATH_1(acos) __MATH_1(acosh) __MATH_1(asin) __MATH_1(asinh) __MATH_1(atan) __MATH_1(atanh)
__MATH_1(ceil) __MATH_1(cos) __MATH_1(cosh) __MATH_1(cospi) __MATH_1(exp) __MATH_1(exp10)
__MATH_1(exp2) __MATH_1(fabs) __MATH_1(floor) __MATH_1(fract) __MATH_1(log) __MATH_1(log10)
__MATH_1(log2) __MATH_1(rint) __MATH_1(round) __MATH_1(rsqrt) __MATH_1(saturate) __MATH_1(sin)
__MATH_1(sinh) __MATH_1(sinpi) __MATH_1(sqrt) __MATH_1(tan) __MATH_1(tanh) __MATH_1(tanpi)
__MATH_1(trunc)
__MATH_2(atan2) __MATH_2(copysign) __MATH_2(divide) __MATH_2(fdim) __MATH_2(fmax) __MATH_2(fmin)
__MATH_2(fmod) __MATH_2(ldexp) __MATH_2(nextafter) __MATH_2(pow) __MATH_2(powr)
__MATH_3(clamp) __MATH_3(fma) __MATH_3(fmax3) __MATH_3(fmedian3) __MATH_3(fmin3) __MATH_3(mix)
template <typename T, typename E> T __metal_frexp(T x, thread E *exponent) { return metal::frexp(x, *exponent); }

__SAME(abs) __SAME(clz) __SAME(ctz) __SAME(max) __SAME(min)
__SAME(popcount) __SAME(reverse_bits) __SAME(rotate) __SAME(select) __SAME(sign)
__SAME(simd_all) __SAME(simd_and) __SAME(simd_any)
__SAME(simd_broadcast) __SAME(simd_broadcast_first) __SAME(simd_is_first)
__SAME(simd_max) __SAME(simd_min) __SAME(simd_or)
__SAME(simd_prefix_exclusive_product) __SAME(simd_prefix_exclusive_sum) __SAME(simd_prefix_inclusive_product)
__SAME(simd_prefix_inclusive_sum) __SAME(simd_product) __SAME(simd_shuffle)
__SAME(simd_shuffle_and_fill_down) __SAME(simd_shuffle_and_fill_up) __SAME(simd_shuffle_down)
__SAME(simd_shuffle_rotate_down) __SAME(simd_shuffle_rotate_up) __SAME(simd_shuffle_up)
__SAME(simd_shuffle_xor) __SAME(simd_sum) __SAME(simd_xor)

template <typename T> T __metal_get_simdgroup_size(T) { return T(__simd_width()); }
template <typename T> T __metal_get_thread_index_in_simdgroup(T) { return T(__simd_lane()); }

// A matrix is a vector here, whose first two components are the lane's.
template <typename A, typename B, typename C, typename D>
D __metal_simdgroup_matrix_8x8_multiply_accumulate(A a, B b, C c, D d) {
    float2 sum = __matrix_multiply_add(a, b, c);
    d[0] = sum.x;
    d[1] = sum.y;
    return d;
}
