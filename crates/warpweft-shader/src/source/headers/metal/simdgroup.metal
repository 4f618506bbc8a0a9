// Votes, and the shuffles that fill.

namespace metal {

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

} // namespace metal
