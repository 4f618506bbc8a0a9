struct Counter {
    int step = 2, value = step * 10;
    Counter() = default;
    explicit Counter(int step) : step(step) {}
    Counter(int step, int start) : Counter(step) { value = start; }
    thread Counter &operator++() { value += step; return *this; }
    Counter operator++(int) { Counter old = *this; ++*this; return old; }
    operator float() const { return value + 0.5f; }
    int space() const thread { return 1; }
    int space() const device { return 2; }
    static int twice(int n);
};
int Counter::twice(int n) { return 2 * n; }

TEST(constructors_and_operators) {
    Counter plain, given(opaque(3)), started{1, 7}, many[2];
    EXPECT(plain.value == 20 && given.value == 30 && started.value == 7 && many[1].value == 20);
    EXPECT((++ ++given).value == 36 && (given++).value == 36 && given.value == 39);
    EXPECT(started * 2 == 15.0f && sqrt(Counter(0, 2).operator float() + 1.5f) == 2);
    EXPECT(plain.space() == 1 && ((device Counter *)memory)->space() == 2);
    EXPECT(Counter::twice(4) == 8 && decltype(plain)::twice(1) == 2);
}

namespace geometry {
struct Point { float x, y; };
struct Labelled : Point {
    int label;
    float sum() const { return x + y + label; }
};
Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
float norm(const thread Point &p, float scale = 2);
float norm(const thread Point &p, float scale) { return scale * (p.x + p.y); }
}

TEST(namespaces_and_bases) {
    geometry::Labelled labelled = {{1, opaque(2.0f)}, 4};
    geometry::Point point = {.y = 5};
    EXPECT(labelled.sum() == 7 && norm(labelled) == 6 && norm(labelled + point, 1) == 8);
}

int kind(int) { return 1; }
int kind(float) { return 2; }
int kind(device uint *) { return 3; }
int kind(thread uint *) { return 4; }
template <typename T> int kind(T) { return 5; }
template <typename T, int N> int kind(vec<T, N>) { return 10 * N; }
template <> int kind<long>(long) { return 6; }
// The built-in stays within reach of a function of the same name.
float max(float a, float b, float c) { return max(a, max(b, c)); }

TEST(overloads) {
    uint local = 0;
    EXPECT(int4(kind(1), kind(1.0), kind(memory), kind(&local)) == int4(1, 2, 3, 4));
    EXPECT(int3(kind(1u), kind(1l), kind(half3())) == int3(5, 6, 30));
    EXPECT(max(1.0f, opaque(3.0f), 2.0f) == 3 && max(1, 2) == 2);
}

template <typename T, int N = 2, typename = void> struct Traits { static constant constexpr int id = 0; };
template <typename T, int N> struct Traits<T, N, enable_if_t<is_floating_point_v<T>>> {
    static constant constexpr int id = N;
};
template <typename T> struct Box {
    T content;
    constexpr Box<T>(T content) : content(content) {}
    template <typename U> Box<U> as() const;
};
template <typename T> template <typename U> Box<U> Box<T>::as() const { return U(content); }

template <typename T> enable_if_t<is_signed_v<T>, int> signedness(T) { return -1; }
template <typename T> enable_if_t<!is_signed_v<T>, int> signedness(T) { return 1; }
template <typename... T> auto sum(T... terms) { return (terms + ... + 0); }
template <typename First, typename... Rest> int count(First, Rest... rest) {
    if constexpr (sizeof...(Rest) == 0) return 1; else return 1 + count(rest...);
}
template <typename T> void halve(thread T &value) { value /= 2; }
template <void (*change)(thread float &)> float changed(float value) { change(value); return value; }
template <template <typename> class Holder> int held() { return Holder<int>(9).content; }

template <typename T> float boxed(T value) {
    using Box = Box<T>;
    return Box(value).content;
}
float square(float x) { return x * x; }
float twice(float (*f)(float), float x) { return f((*f)(x)); }
template <typename F> float once(F f, float x) { return f(x); }

TEST(functions_as_arguments) {
    float a = opaque(2.0f), b = 3;
    swap(a, b);
    EXPECT(twice(&square, a) == 81 && once(square, b) == 4 && boxed(a) == 3);
}

TEST(templates) {
    EXPECT(Traits<int>::id == 0 && Traits<half>::id == 2 && Traits<float, 7>::id == 7);
    EXPECT(Box<float>(opaque(2.7f)).template as<int>().content == 2);
    EXPECT(signedness(1) == -1 && signedness(1u) == 1);
    EXPECT(sum(1, opaque(2.5f), 3u) == 6.5f && sum() == 0 && count(1, 2.0f, memory) == 3);
    EXPECT(changed<halve>(opaque(5.0f)) == 2.5f && held<Box>() == 9);
    static_assert(is_convertible_v<int, float> && !is_convertible_v<float2, int2>, "");
    static_assert(is_same_v<make_unsigned_t<short2>, ushort2> && is_pointer_v<device int *>, "");
}
