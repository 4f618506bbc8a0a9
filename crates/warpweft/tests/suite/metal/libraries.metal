// What large libraries are written with: strings, functions as template arguments, tail calls and Apple's builtins.

using Bits = union { float real; uint word; };
using Side = enum { Left, Right };
struct Holder {
    using Pair = struct { int a, b; };
    Pair pair;
};

TEST(aliases_define_types) {
    using Local = struct { short parts[3]; } const;
    Bits bits;
    bits.real = opaque(1.0f);
    EXPECT(bits.word == 0x3f800000);
    EXPECT(sizeof(Holder) == 8 && sizeof(Local) == 6 && Side(1) == Right);
}

constant char GREETING[] = "hi" " there";
uint length_of(constant char *text) { return *text ? 1 + (text[1] ? 1 + (text[2] != 0) : 0) : 0; }
template <int N> int bytes_of(constant char (&)[N]) { return N; }
template <typename T> char first_of(T text) { return text[0]; }
struct Named { char name[6]; int number; };

TEST(strings_are_arrays) {
    char padded[5] = "ab";
    Named named = {"four", 4};
    constant char *chosen = zero == 0 ? "yes" : "no";
    EXPECT("abc"[opaque(1)] == 'b' && sizeof("abc") == 4 && bytes_of("four") == 5);
    EXPECT(sizeof(GREETING) == 9 && GREETING[opaque(3)] == 't');
    EXPECT(padded[opaque(1)] == 'b' && padded[opaque(4)] == 0);
    EXPECT(named.name[3] == 'r' && named.number == 4);
    EXPECT(length_of(chosen) == 3 && length_of("") == 0 && first_of("xy") == 'x');
    EXPECT(sizeof("\xff\0é") == 5 && uchar("\xff\0é"[0]) == 255 && uchar("\u00e9"[1]) == 0xa9);
}

int kind(int) { return 1; }
int kind(float) { return 2; }
int both(int, int) { return 3; }
template <typename T> int sized(T) { return sizeof(T); }
template <int (*F)(float)> int with_float() { return F(0); }
template <int (*F)(int)> int apply() { return F(0); }
template <int (&F)(int, int)> int apply() { return 10 * F(0, 0); }

TEST(a_parameter_picks_the_function_of_its_type) {
    EXPECT(with_float<kind>() == 2);
    EXPECT(apply<kind>() == 1 && apply<both>() == 30 && apply<sized>() == 4);
}

float halved(int x) { return x / 2.0f; }
auto deduced(int x) { return x / 2.0f; }
template <typename T> auto same(T x) { return x; }
template <int (*F)(int)> int by_result() { return 1; }
template <float (*F)(int)> int by_result() { return 2; }
int by_pointer(int (*f)(int)) { return 10 + f(0); }
int by_pointer(float (*f)(int)) { return 20 + 2 * f(1); }
int by_pointer(int (*f)(int, int)) { return 30 + f(0, 0); }
int through_float(int (*f)(float)) { return f(0); }

TEST(a_result_is_part_of_a_function_type) {
    EXPECT(by_result<kind>() == 1 && by_result<halved>() == 2);
    EXPECT(by_result<same>() == 1 && by_result<deduced>() == 2);
    EXPECT(by_pointer(kind) == 11 && by_pointer(halved) == 21 && by_pointer(deduced) == 21 && by_pointer(both) == 33);
    EXPECT(through_float(kind) == 2);
    typedef float Real(int);
    typedef int Whole(int);
    EXPECT(is_same_v<decltype(halved), Real> && !is_same_v<decltype(halved), Whole>);
}

uint triangle(uint n, uint sum) { return n == 0 ? sum : triangle(n - 1, sum + n); }
bool is_odd(uint n);
bool is_even(uint n) { return n == 0 || is_odd(n - 1); }
bool is_odd(uint n) { return n != 0 && is_even(n - 1); }
void count_down(uint n, thread uint &steps) {
    if (n > 0) {
        steps++;
        count_down(n / 2, steps);
    }
}
device uint &last_of(device uint *at, uint left) {
    if (left == 1) return *at;
    return last_of(at + 1, left - 1);
}
struct Base {
    uint radix;
    uint digits(uint n, uint so_far = 1) const { return n < radix ? so_far : digits(n / radix, so_far + 1); }
};

TEST(tail_calls_become_loops) {
    uint steps = 0;
    count_down(id, steps);
    last_of(memory + 4 * id, opaque(3)) = id + 1;
    EXPECT(triangle(id, 0) == id * (id + 1) / 2);
    EXPECT(is_even(id) == (id % 2 == 0));
    EXPECT(steps == 32 - clz(id));
    EXPECT(memory[4 * id + 2] == id + 1);
    EXPECT(Base{3}.digits(id) == 1 + (id >= 3) + (id >= 9) + (id >= 27));
}

TEST(builtins_of_the_compiler) {
    int exponent;
    EXPECT(__metal_fabs(opaque(-2.0f), __METAL_FAST_MATH__) == 2 && __metal_floor(2.5h, __METAL_PRECISE_MATH__) == 2);
    EXPECT(__metal_fmax3(1.0f, opaque(3.0f), 2.0f, __METAL_MAYBE_FAST_MATH__) == 3);
    EXPECT(__metal_fma(2.0f, 3.0f, 1.0f) == 7);
    EXPECT(__metal_frexp(opaque(8.0f), &exponent) == 0.5f && exponent == 4 && __metal_ldexp(1.0f, 3, 0) == 8);
    EXPECT(__metal_get_thread_index_in_simdgroup(ushort()) == lane && __metal_get_simdgroup_size(ushort()) == 32);
    EXPECT(__metal_simd_sum(1.0f) == 32 && __metal_simd_shuffle_xor(lane, ushort(1)) == (lane ^ 1));
    EXPECT(__metal_simd_shuffle_and_fill_down(lane, 99u, ushort(1), ushort(32)) == (lane == 31 ? 99 : lane + 1));
}

template <typename A, typename B> int bytes_among() {
    if constexpr (is_same_v<A, uchar> && is_same_v<B, uchar>) return 2;
    else if (const int one = is_same_v<A, uchar> || is_same_v<B, uchar>) return one;
    return 0;
}
template <int N> struct Extent {
    Extent(thread const metal::nullptr_t &) {}
    int get() const { return N; }
};
template <> struct Extent<-1> {
    int given;
    Extent(int given) : given(given) {}
    int get() const { return given; }
};
template <int N> int extent_of(conditional_t<N == -1, int, nullptr_t> given) { return Extent<N>(given).get(); }

TEST(traits_choose_code) {
    EXPECT(bytes_among<uchar, uchar>() == 2 && bytes_among<int, uchar>() == 1 && bytes_among<int, int>() == 0);
    EXPECT(extent_of<3>(nullptr) == 3 && extent_of<-1>(opaque(5)) == 5);
    EXPECT(is_same_v<add_pointer_t<device add_const_t<int>>, device const int *>);
    EXPECT(__builtin_ctzll(opaque(1ul << 40)) == 40 && __builtin_bit_cast(uint, __builtin_inff()) == 0x7f800000);
}

struct Complex {
    float real;
    template <typename T> Complex(T real) : real(real) {}
};
Complex operator*(Complex a, Complex b) { return -a.real * b.real; }

TEST(a_built_in_operator_beats_one_that_converts_every_operand) {
    EXPECT(opaque(short(2)) * integral_constant<int, 3>() == 6 && integral_constant<int, 3>() * 0.5f == 1.5f);
    EXPECT((Complex(2) * integral_constant<int, 3>()).real == -6 && (2 * Complex(4)).real == -8);
}
