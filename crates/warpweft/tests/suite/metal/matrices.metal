// Products of small integers, which are exact in every type and in every order.

#define ROW (lane / 16 * 4 + lane / 2 % 4)
#define COLUMN (lane / 8 % 2 * 4 + lane % 2 * 2)

int left(int row, int k) { return (row * 5 + k * 3 + row * k) % 7 - 3; }
int right(int k, int column) { return (k * 2 + column * 3 + k * column / 2) % 5 - 2; }
float2 product(int row, int column, int depth) {
    int2 sum = 0;
    for (int k = 0; k < depth; k++) sum += left(row, k) * int2(right(k, column), right(k, column + 1));
    return float2(sum);
}
template <typename T> float2 held(simdgroup_matrix<T, 8, 8> matrix) {
    return float2(matrix.thread_elements()[0], matrix.thread_elements()[1]);
}

ulong2 origin(int row, int column, bool flips) { return 8 * (flips ? ulong2(row, column) : ulong2(column, row)); }

// Multiplies Rows x Depth blocks by Depth x 2, through tiles whose rows are `stride` apart.
template <int Rows, int Depth, bool FlipsLeft, bool FlipsRight, typename A, typename B>
bool multiplies(threadgroup A *a, threadgroup B *b, uint stride, uint id, uint lane) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint i = id; i < 24 * 24; i += 64) {
        uint row = i / 24, column = i % 24;
        a[row * stride + column] = A(FlipsLeft ? left(column, row) : left(row, column));
        b[row * stride + column] = B(FlipsRight ? right(column, row) : right(row, column));
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    simdgroup_float8x8 sums[Rows][2];
    for (int i = 0; i < 2 * Rows; i++) sums[i / 2][i % 2] = make_filled_simdgroup_matrix<float, 8>(0.5f);
    for (int k = 0; k < Depth; k++) {
        simdgroup_matrix<A, 8, 8> lefts[Rows];
        simdgroup_matrix<B, 8, 8> rights[2];
        for (int i = 0; i < Rows; i++) simdgroup_load(lefts[i], a, stride, origin(i, k, FlipsLeft), FlipsLeft);
        for (int j = 0; j < 2; j++) simdgroup_load(rights[j], b, stride, origin(k, j, FlipsRight), FlipsRight);
        for (int i = 0; i < 2 * Rows; i++) {
            simdgroup_multiply_accumulate(sums[i / 2][i % 2], lefts[i / 2], rights[i % 2], sums[i / 2][i % 2]);
        }
    }
    bool holds = true;
    for (int i = 0; i < 2 * Rows; i++) {
        holds &= all(held(sums[i / 2][i % 2]) == 0.5f + product(i / 2 * 8 + ROW, i % 2 * 8 + COLUMN, 8 * Depth));
    }
    return holds;
}

#define TILES(A, B) threadgroup A a[24 * 26]; threadgroup B b[24 * 26]

TEST(halves) {
    TILES(half, half);
    EXPECT(multiplies<2, 2, false, false>(a, b, 24, id, lane));
    EXPECT(multiplies<1, 3, true, true>(a, b, 24, id, lane));
    EXPECT(multiplies<1, 2, false, true>(a, b, 26, id, lane));
    EXPECT(multiplies<2, 1, true, false>(a, b, opaque(25), id, lane));
}

TEST(bfloats) {
    TILES(bfloat, bfloat);
    EXPECT(multiplies<3, 1, false, true>(a, b, 24, id, lane));
    EXPECT(multiplies<1, 1, true, false>(a, b, 25, id, lane));
}

TEST(mixed) {
    TILES(float, half);
    threadgroup bfloat c[24 * 24];
    EXPECT(multiplies<2, 1, false, false>(a, b, 24, id, lane));
    EXPECT(multiplies<1, 2, true, true>(b, a, 24, id, lane));
    EXPECT(multiplies<2, 1, false, false>(b, c, 24, id, lane));
}

TEST(floats_keep_their_low_bits) {
    simdgroup_float8x8 a, scale(opaque(2.0f));
    a.thread_elements()[0] = 1 + 0x1p-18f * lane;
    a.thread_elements()[1] = 65537 + 2 * lane;
    EXPECT(held(a * scale) == 2 * held(a) && held(scale * a) == 2 * held(a));
    EXPECT(held(scale) == 2 * float2(ROW == COLUMN, ROW == COLUMN + 1));
}

TEST(a_narrow_sum_is_rounded_once) {
    simdgroup_half8x8 ones = make_filled_simdgroup_matrix<half, 8>(opaque(1));
    simdgroup_half8x8 sum = make_filled_simdgroup_matrix<half, 8>(2048);
    simdgroup_multiply_accumulate(sum, ones, ones, sum);
    EXPECT(held(sum) == 2056);
    sum *= simdgroup_half8x8(2);
    EXPECT(held(sum) == 4112);
}

TEST(lanes_keep_their_numbers_beside_a_product) {
    simdgroup_half8x8 a;
    a.thread_elements()[0] = left(ROW, COLUMN);
    a.thread_elements()[1] = left(ROW, COLUMN + 1);
    float2 sums = held(a * make_filled_simdgroup_matrix<half, 8>(1));
    float own = held(a).x + held(a).y;
    own += simd_shuffle_xor(own, 1);
    own += simd_shuffle_xor(own, 8);
    EXPECT(sums == own);
    EXPECT(lane == id % 32 && simd_shuffle_down(id, 3) == (lane < 29 ? id + 3 : id));
    EXPECT(ulong(simd_ballot(lane % 3 == 0 || lane == 2)) == 0x4924924d);
    if (lane > 4) {
        EXPECT(simd_broadcast_first(lane) == 5 && simd_sum(1) == 27);
    }
}

TEST(a_scan_beside_a_product) {
    simdgroup_float8x8 twos = make_filled_simdgroup_matrix<float, 8>(opaque(2));
    EXPECT(simd_prefix_exclusive_sum(held(twos * twos).x) == 32 * lane);
}

TEST(a_store_transposes_about_its_origin) {
    device float *own = (device float *)memory + id / 32 * 128;
    simdgroup_float8x8 places, again;
    places.thread_elements()[0] = 10 * ROW + COLUMN;
    places.thread_elements()[1] = 10 * ROW + COLUMN + 1;
    simdgroup_store(places, own, 11, ulong2(3, 1), zero == 0);
    simdgroup_load(again, own + 14, 11);
    EXPECT(own[(1 + 2) * 11 + 3 + 5] == 52);
    EXPECT(held(again) == 10 * COLUMN + ROW + float2(0, 10));
}
