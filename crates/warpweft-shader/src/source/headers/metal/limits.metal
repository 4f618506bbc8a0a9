// `numeric_limits`.

namespace metal {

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

} // namespace metal
