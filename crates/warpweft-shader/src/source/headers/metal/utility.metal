// `swap`, `uniform` and `array`.

namespace metal {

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

} // namespace metal
