// The part of the Metal standard library that is plain source.
#pragma once

#define METAL_FUNC inline
#define NULL nullptr
#ifdef NDEBUG
#define assert(condition) ((void)0)
#endif

#define M_E_F 2.718281828459045f
#define M_LOG2E_F 1.4426950408889634f
#define M_LOG10E_F 0.4342944819032518f
#define M_LN2_F 0.6931471805599453f
#define M_LN10_F 2.302585092994046f
#define M_PI_F 3.141592653589793f
#define M_PI_2_F 1.5707963267948966f
#define M_PI_4_F 0.7853981633974483f
#define M_1_PI_F 0.3183098861837907f
#define M_2_PI_F 0.6366197723675814f
#define M_2_SQRTPI_F 1.1283791670955126f
#define M_SQRT2_F 1.4142135623730951f
#define M_SQRT1_2_F 0.7071067811865476f
#define M_E_H half(M_E_F)
#define M_LOG2E_H half(M_LOG2E_F)
#define M_LOG10E_H half(M_LOG10E_F)
#define M_LN2_H half(M_LN2_F)
#define M_LN10_H half(M_LN10_F)
#define M_PI_H half(M_PI_F)
#define M_PI_2_H half(M_PI_2_F)
#define M_PI_4_H half(M_PI_4_F)
#define M_1_PI_H half(M_1_PI_F)
#define M_2_PI_H half(M_2_PI_F)
#define M_2_SQRTPI_H half(M_2_SQRTPI_F)
#define M_SQRT2_H half(M_SQRT2_F)
#define M_SQRT1_2_H half(M_SQRT1_2_F)

#define INFINITY as_type<float>(0x7f800000)
#define NAN as_type<float>(0x7fc00000)
#define HUGE_VALF INFINITY
#define HUGE_VALH half(INFINITY)
#define HUGE_VALBF bfloat(INFINITY)
#define MAXFLOAT FLT_MAX
#define MAXHALF HALF_MAX
#define MAXBFLOAT BFLT_MAX
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_10_EXP 38
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MIN_EXP (-125)
#define FLT_RADIX 2
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define HALF_DIG 3
#define HALF_MANT_DIG 11
#define HALF_MAX_EXP 16
#define HALF_MIN_EXP (-13)
#define HALF_MAX 0x1.ffcp15h
#define HALF_MIN 0x1p-14h
#define HALF_EPSILON 0x1p-10h
#define BFLT_MAX bfloat(0x1.fep127f)
#define BFLT_MIN bfloat(FLT_MIN)
#define BFLT_EPSILON bfloat(0x1p-7f)
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MIN

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 0xffffffffu
#define LONG_MAX 0x7fffffffffffffffl
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xfffffffffffffffful
#define INT8_MAX SCHAR_MAX
#define INT8_MIN SCHAR_MIN
#define UINT8_MAX UCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define UINT16_MAX USHRT_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LONG_MAX
#define INT64_MIN LONG_MIN
#define UINT64_MAX ULONG_MAX
#define SIZE_MAX ULONG_MAX
#define __INT8_MAX__ INT8_MAX
#define __UINT8_MAX__ UINT8_MAX
#define __INT16_MAX__ INT16_MAX
#define __UINT16_MAX__ UINT16_MAX
#define __INT32_MAX__ INT32_MAX
#define __UINT32_MAX__ UINT32_MAX
#define __INT64_MAX__ INT64_MAX
#define __UINT64_MAX__ UINT64_MAX
#define __INT_MAX__ INT_MAX
#define __LONG_MAX__ LONG_MAX
#define __FLT_MAX__ FLT_MAX
#define __FLT_MIN__ FLT_MIN
#define __FLT_EPSILON__ FLT_EPSILON
#define __HALF_MAX__ HALF_MAX

#define __builtin_ctz(x) int(metal::ctz(uint(x)))
#define __builtin_clz(x) int(metal::clz(uint(x)))
#define __builtin_popcount(x) int(metal::popcount(uint(x)))
#define __builtin_expect(x, expected) (x)
#define __builtin_assume(x) ((void)0)
#define __builtin_unreachable() ((void)0)

#include <metal_type_traits>

namespace simd {}

namespace metal {

// Both hold the built-in functions. The launch's math mode decides how exact they are.
namespace fast {}
namespace precise {}

// The compiler knows the enumerators of textures and samplers by their places.
enum class access { sample, read, write, read_write };
enum class component { x, y, z, w };
enum class coord { normalized, pixel };
enum class filter { nearest, linear, bicubic };
enum class min_filter { nearest, linear, bicubic };
enum class mag_filter { nearest, linear, bicubic };
enum class mip_filter { none, nearest, linear };
enum class address { clamp_to_zero, clamp_to_edge, repeat, mirrored_repeat, clamp_to_border };
enum class s_address { clamp_to_zero, clamp_to_edge, repeat, mirrored_repeat, clamp_to_border };
enum class t_address { clamp_to_zero, clamp_to_edge, repeat, mirrored_repeat, clamp_to_border };
enum class r_address { clamp_to_zero, clamp_to_edge, repeat, mirrored_repeat, clamp_to_border };
enum class border_color { transparent_black, opaque_black, opaque_white };
enum class compare_func { none, less, less_equal, greater, greater_equal, equal, not_equal, always, never };

struct lod_clamp { float least, greatest; };
struct max_anisotropy { int ratio; };
struct level { float value; };
struct bias { float value; };
struct min_lod_clamp { float value; };
struct gradient2d { float2 dPdx, dPdy; };
struct gradient3d { float3 dPdx, dPdy; };
struct gradientcube { float3 dPdx, dPdy; };

enum memory_order {
    memory_order_relaxed,
    memory_order_acquire = 2,
    memory_order_release,
    memory_order_acq_rel,
    memory_order_seq_cst,
};
enum thread_scope {
    thread_scope_thread, thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device
};
enum class mem_flags {
    mem_none = 0,
    mem_device = 1,
    mem_threadgroup = 2,
    mem_texture = 4,
    mem_threadgroup_imageblock = 8,
    mem_object_data = 16,
};
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }

// What a kernel writes for a later dispatch or draw to read.
struct MTLDispatchThreadgroupsIndirectArguments { uint threadgroupsPerGrid[3]; };
struct MTLDrawPrimitivesIndirectArguments { uint vertexCount, instanceCount, vertexStart, baseInstance; };
struct MTLDrawIndexedPrimitivesIndirectArguments {
    uint indexCount, instanceCount, indexStart;
    int baseVertex;
    uint baseInstance;
};
struct MTLQuadTessellationFactorsHalf { half edgeTessellationFactor[4], insideTessellationFactor[2]; };
struct MTLTriangleTessellationFactorsHalf { half edgeTessellationFactor[3], insideTessellationFactor; };

template <typename T> void swap(T &a, T &b) {
    T old = static_cast<T &&>(a);
    a = static_cast<T &&>(b);
    b = static_cast<T &&>(old);
}

// The compiler finds uniform values by itself.
template <typename T> using uniform = T;
template <typename T> constexpr T make_uniform(T value) { return value; }

// A reference without an address space stays in the space of what it refers to.
template <typename T, size_t N> struct array {
    using value_type = T;
    T __elements[N];

    template <typename I> constexpr T &operator[](I index) { return __elements[index]; }
    template <typename I> constexpr const T &operator[](I index) const { return __elements[index]; }
    constexpr auto &front() { return __elements[0]; }
    constexpr auto &back() { return __elements[N - 1]; }
    constexpr auto data() { return &__elements[0]; }
    static constexpr size_t size() { return N; }
    static constexpr size_t max_size() { return N; }
    static constexpr bool empty() { return false; }
    void fill(T value) { for (uint i = 0; i < N; ++i) __elements[i] = value; }
};

// Libraries extend `numeric_limits` through the names that Apple's header uses inside.
struct _fp_numeric_limits_impl_base {
    static constexpr constant bool is_specialized = true, is_signed = true;
};
template <typename T, typename = void> struct _numeric_limits_impl {
    static constexpr constant bool is_specialized = false;
};
template <typename T> struct numeric_limits : _numeric_limits_impl<T> {};
template <typename T> struct numeric_limits<const T> : numeric_limits<T> {};

template <typename T, T Least, T Greatest> struct __integer_limits {
    static constexpr constant bool is_specialized = true, is_integer = true, is_exact = true;
    static constexpr constant bool is_signed = Least < 0, has_infinity = false, has_quiet_NaN = false;
    static constexpr constant int digits = Greatest == 1 ? 1 : 8 * sizeof(T) - is_signed, radix = 2;
    static constexpr T min() { return Least; }
    static constexpr T lowest() { return Least; }
    static constexpr T max() { return Greatest; }
    static constexpr T epsilon() { return 0; }
    static constexpr T infinity() { return 0; }
    static constexpr T quiet_NaN() { return 0; }
};
template <> struct numeric_limits<bool> : __integer_limits<bool, false, true> {};
template <> struct numeric_limits<char> : __integer_limits<char, SCHAR_MIN, SCHAR_MAX> {};
template <> struct numeric_limits<uchar> : __integer_limits<uchar, 0, UCHAR_MAX> {};
template <> struct numeric_limits<short> : __integer_limits<short, SHRT_MIN, SHRT_MAX> {};
template <> struct numeric_limits<ushort> : __integer_limits<ushort, 0, USHRT_MAX> {};
template <> struct numeric_limits<int> : __integer_limits<int, INT_MIN, INT_MAX> {};
template <> struct numeric_limits<uint> : __integer_limits<uint, 0, UINT_MAX> {};
template <> struct numeric_limits<long> : __integer_limits<long, LONG_MIN, LONG_MAX> {};
template <> struct numeric_limits<ulong> : __integer_limits<ulong, 0, ULONG_MAX> {};

template <typename T, int Digits, int MaxExponent> struct __float_limits {
    static constexpr constant bool is_specialized = true, is_integer = false, is_exact = false;
    static constexpr constant bool is_signed = true, has_infinity = true, has_quiet_NaN = true;
    static constexpr constant int digits = Digits, radix = 2;
    static constexpr constant int max_exponent = MaxExponent, min_exponent = 3 - MaxExponent;
    static constexpr T min() { return T(ldexp(1.0f, 2 - MaxExponent)); }
    static constexpr T denorm_min() { return T(ldexp(1.0f, 3 - MaxExponent - Digits)); }
    static constexpr T max() { return T(ldexp(2.0f - ldexp(1.0f, 1 - Digits), MaxExponent - 1)); }
    static constexpr T lowest() { return -max(); }
    static constexpr T epsilon() { return T(ldexp(1.0f, 1 - Digits)); }
    static constexpr T round_error() { return T(0.5f); }
    static constexpr T infinity() { return T(INFINITY); }
    static constexpr T quiet_NaN() { return T(NAN); }
};
template <> struct numeric_limits<float> : __float_limits<float, 24, 128> {};
template <> struct numeric_limits<half> : __float_limits<half, 11, 16> {};
template <> struct numeric_limits<bfloat> : __float_limits<bfloat, 8, 128> {};

template <typename V> V __to_unorm(V x, V greatest) { return rint(saturate(x) * greatest); }
template <typename V> V __to_snorm(V x, float greatest) { return rint(clamp(x, -1.0f, 1.0f) * greatest); }

uint pack_float_to_unorm4x8(float4 x) { return as_type<uint>(uchar4(__to_unorm(x, float4(255)))); }
uint pack_float_to_snorm4x8(float4 x) { return as_type<uint>(char4(__to_snorm(x, 127))); }
uint pack_float_to_unorm2x16(float2 x) { return as_type<uint>(ushort2(__to_unorm(x, float2(65535)))); }
uint pack_float_to_snorm2x16(float2 x) { return as_type<uint>(short2(__to_snorm(x, 32767))); }
uint pack_float_to_srgb_unorm4x8(float4 x) {
    float3 c = saturate(x.rgb);
    c = select(1.055f * pow(c, 1 / 2.4f) - 0.055f, 12.92f * c, c <= 0.0031308f);
    return pack_float_to_unorm4x8(float4(c, x.a));
}
uint pack_float_to_unorm10a2(float4 x) {
    uint4 n = uint4(__to_unorm(x, float4(1023, 1023, 1023, 3)));
    return n.x | n.y << 10 | n.z << 20 | n.w << 30;
}
ushort pack_float_to_unorm565(float3 x) {
    uint3 n = uint3(__to_unorm(x, float3(31, 63, 31)));
    return n.x | n.y << 5 | n.z << 11;
}

float4 unpack_unorm4x8_to_float(uint x) { return float4(as_type<uchar4>(x)) / 255; }
float4 unpack_snorm4x8_to_float(uint x) { return max(float4(as_type<char4>(x)) / 127, -1.0f); }
float2 unpack_unorm2x16_to_float(uint x) { return float2(as_type<ushort2>(x)) / 65535; }
float2 unpack_snorm2x16_to_float(uint x) { return max(float2(as_type<short2>(x)) / 32767, -1.0f); }
float4 unpack_unorm4x8_srgb_to_float(uint x) {
    float4 c = unpack_unorm4x8_to_float(x);
    return float4(select(pow((c.rgb + 0.055f) / 1.055f, 2.4f), c.rgb / 12.92f, c.rgb <= 0.04045f), c.a);
}
float4 unpack_unorm10a2_to_float(uint x) {
    return float4(uint4(x) >> uint4(0, 10, 20, 30) & 1023) / float4(1023, 1023, 1023, 3);
}
float3 unpack_unorm565_to_float(ushort x) {
    return float3(uint3(x) >> uint3(0, 5, 11) & uint3(31, 63, 31)) / float3(31, 63, 31);
}

#define __HALF_FORMS(Packed, n, packed_as, unpacked_as) \
    Packed pack_half_to_##packed_as(half##n x) { return pack_float_to_##packed_as(float##n(x)); } \
    half##n unpack_##unpacked_as##_to_half(Packed x) { return half##n(unpack_##unpacked_as##_to_float(x)); }
__HALF_FORMS(uint, 4, unorm4x8, unorm4x8)
__HALF_FORMS(uint, 4, snorm4x8, snorm4x8)
__HALF_FORMS(uint, 2, unorm2x16, unorm2x16)
__HALF_FORMS(uint, 2, snorm2x16, snorm2x16)
__HALF_FORMS(uint, 4, srgb_unorm4x8, unorm4x8_srgb)
__HALF_FORMS(uint, 4, unorm10a2, unorm10a2)
__HALF_FORMS(ushort, 3, unorm565, unorm565)
#undef __HALF_FORMS

template <typename Bits, int Lanes> struct __vote {
    using vote_t = Bits;
    Bits __bits;

    explicit constexpr __vote(Bits bits = 0) : __bits(bits) {}
    explicit constexpr operator Bits() const { return __bits; }
    bool all() const { return popcount(__bits) >= (Lanes ? Lanes : __simd_width()); }
    bool any() const { return __bits != 0; }
};
using simd_vote = __vote<ulong, 0>;
using quad_vote = __vote<ushort, 4>;

simd_vote simd_ballot(bool condition) { return simd_vote(__simd_ballot(condition)); }
simd_vote simd_active_threads_mask() { return simd_ballot(true); }
bool simd_is_helper_thread() { return false; }

// Each run of `modulo` lanes shifts as one, and takes what it lacks from `filling`.
template <typename T>
T simd_shuffle_and_fill_down(T data, T filling, ushort delta, ushort modulo = __simd_width()) {
    uint place = __simd_lane() % modulo, source = __simd_lane() - place + (place + delta) % modulo;
    T shifted = simd_shuffle(data, source), filled = simd_shuffle(filling, source);
    return place + delta < modulo ? shifted : filled;
}
template <typename T>
T simd_shuffle_and_fill_up(T data, T filling, ushort delta, ushort modulo = __simd_width()) {
    return simd_shuffle_and_fill_down(filling, data, modulo - delta, modulo);
}

uint __quad_lane() { return __simd_lane() & 3; }
quad_vote quad_ballot(bool condition) {
    return quad_vote(__simd_ballot(condition) >> (__simd_lane() & ~3u) & 15);
}
quad_vote quad_active_threads_mask() { return quad_ballot(true); }
bool quad_any(bool condition) { return quad_ballot(condition).any(); }
bool quad_all(bool condition) { return !quad_any(!condition); }
uint __first_in_quad() { return ctz(quad_active_threads_mask().__bits); }
bool quad_is_first() { return __quad_lane() == __first_in_quad(); }
bool quad_is_helper_thread() { return false; }

template <typename T> T quad_shuffle(T data, ushort lane) {
    return simd_shuffle(data, __simd_lane() & ~3u | lane & 3);
}
template <typename T> T quad_broadcast(T data, ushort lane) { return quad_shuffle(data, lane); }
template <typename T> T quad_broadcast_first(T data) { return quad_shuffle(data, __first_in_quad()); }
template <typename T> T quad_shuffle_xor(T data, ushort mask) {
    return quad_shuffle(data, __quad_lane() ^ mask);
}
template <typename T> T quad_shuffle_rotate_up(T data, ushort delta) {
    return quad_shuffle(data, __quad_lane() - delta);
}
template <typename T> T quad_shuffle_rotate_down(T data, ushort delta) {
    return quad_shuffle(data, __quad_lane() + delta);
}
template <typename T> T quad_shuffle_up(T data, ushort delta) {
    return quad_shuffle_rotate_up(data, __quad_lane() >= delta ? delta : 0);
}
template <typename T> T quad_shuffle_down(T data, ushort delta) {
    return quad_shuffle_rotate_down(data, __quad_lane() + delta < 4 ? delta : 0);
}
template <typename T> T quad_shuffle_and_fill_up(T data, T filling, ushort delta, ushort modulo = 4) {
    return simd_shuffle_and_fill_up(data, filling, delta, modulo);
}
template <typename T> T quad_shuffle_and_fill_down(T data, T filling, ushort delta, ushort modulo = 4) {
    return simd_shuffle_and_fill_down(data, filling, delta, modulo);
}

// Combines the active lanes of the quad that lie below `end`, starting from `total`.
#define __QUAD_FOLD(name, start, end, step) \
    template <typename T> T quad_##name(T data) { \
        T total = start; \
        uint lanes = quad_active_threads_mask().__bits & ((1u << (end)) - 1); \
        for (uint lane = 0; lane < 4; ++lane) { \
            T next = quad_shuffle(data, lane); \
            if (lanes >> lane & 1) total = step; \
        } \
        return total; \
    }
__QUAD_FOLD(sum, T(0), 4, total + next)
__QUAD_FOLD(product, T(1), 4, total * next)
__QUAD_FOLD(min, data, 4, min(total, next))
__QUAD_FOLD(max, data, 4, max(total, next))
__QUAD_FOLD(and, data, 4, total & next)
__QUAD_FOLD(or, data, 4, total | next)
__QUAD_FOLD(xor, T(0), 4, total ^ next)
__QUAD_FOLD(prefix_inclusive_sum, T(0), __quad_lane() + 1, total + next)
__QUAD_FOLD(prefix_exclusive_sum, T(0), __quad_lane(), total + next)
__QUAD_FOLD(prefix_inclusive_product, T(1), __quad_lane() + 1, total * next)
__QUAD_FOLD(prefix_exclusive_product, T(1), __quad_lane(), total * next)
#undef __QUAD_FOLD

} // namespace metal
