// The functions of quad-groups.

namespace metal {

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
