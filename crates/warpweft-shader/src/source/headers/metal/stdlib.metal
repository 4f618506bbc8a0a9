// The part of the Metal standard library that is plain source, and that every file gets.
#pragma once

#define NULL nullptr
#ifdef NDEBUG
#define assert(condition) ((void)0)
#endif

#define __METAL_PRECISE_MATH__ 0
#define __METAL_FAST_MATH__ 1
#define __METAL_MAYBE_FAST_MATH__ __METAL_PRECISE_MATH__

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

// The library does not see what is predefined.
#undef INFINITY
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
#define __builtin_ctzl(x) int(metal::ctz(ulong(x)))
#define __builtin_clzl(x) int(metal::clz(ulong(x)))
#define __builtin_popcountl(x) int(metal::popcount(ulong(x)))
#define __builtin_ctzll __builtin_ctzl
#define __builtin_clzll __builtin_clzl
#define __builtin_popcountll __builtin_popcountl
#define __builtin_inff() INFINITY
#define __builtin_huge_valf() INFINITY
#define __builtin_nanf(payload) NAN
#define __builtin_astype(x, T) as_type<T>(x)
#define __builtin_bit_cast(T, x) as_type<T>(x)
#define __builtin_expect(x, expected) (x)
#define __builtin_assume(x) ((void)0)
#define __builtin_unreachable() ((void)0)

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
constexpr mem_flags operator|(mem_flags __a, mem_flags __b) { return mem_flags(int(__a) | int(__b)); }

} // namespace metal

// The other files of this folder are put here, if the source turns out to need them.
#pragma library_parts
