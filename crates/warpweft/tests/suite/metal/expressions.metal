TEST(promotions) {
    uchar byte = opaque(uchar(200));
    EXPECT(byte + byte == 400);
    EXPECT(uchar2(byte) + uchar2(byte) == uchar2(144));
    EXPECT(~byte == -201);
    EXPECT(opaque(-1) < 1u == false);
    EXPECT(opaque(-1l) < 1u);
    byte += 100;
    EXPECT(byte == 44);
    static_assert(is_same_v<decltype(half(1) * 2), half>, "an integer takes the float's type");
    static_assert(is_same_v<decltype(half(1) * 2.0), float>, "a plain literal is a float");
    static_assert(is_same_v<decltype(half2(1) * 2.0), half2>, "a scalar takes the vector's type");
    EXPECT(opaque(2048.0h) + 1.0h == 2048.0h);
    EXPECT(float(bfloat(opaque(257.0f))) == 256.0f);
}

int count(thread int &calls, int result) { ++calls; return result; }

TEST(skipped_operands) {
    int calls = 0;
    bool no = opaque(false);
    EXPECT(!(no && count(calls, 1)) && (!no || count(calls, 1)));
    EXPECT((no ? count(calls, 1) : 2.5f) == 2.5f);
    EXPECT(calls == 0);
    EXPECT((!no ? count(calls, 3) : count(calls, 4)) / 2 == 1);
    EXPECT((true ? 3 : 0.5f) / 2 == 1.5f);
    EXPECT(calls + count(calls, 0) == 1 && calls == 2);
    int a = 1, b = 2;
    (no ? a : b) = 7;
    EXPECT(a == 1 && b == 7);
}

TEST(swizzles_and_indices) {
    float4 v = opaque(float4(1, 2, 3, 4));
    v.wx = v.xw;
    EXPECT(v == float4(4, 2, 3, 1));
    v.yzw.zx += 10;
    EXPECT(v == float4(4, 12, 3, 11));
    v[opaque(2)] = 0;
    EXPECT(v.rgb == float3(4, 12, 0) && v[opaque(3)] == 11);
    float2x3 m(1, 2, 3, 4, 5, 6);
    m[opaque(1)].y = 9;
    m[0][opaque(2)] *= 2;
    EXPECT(m[1] == float3(4, 9, 6) && m[0] == float3(1, 2, 6));
    EXPECT(m * float2(1, 1) == float3(5, 11, 12));
    m += {float3(1), float3(2)};
    EXPECT(float3(1, 0, 0) * m == float2(2, 6));
    EXPECT(float2x2(opaque(3.0f))[1] == float2(0, 3));
}

int classify(int n) {
    int total = 0;
    switch (n) {
        case 0: return -1;
        case 1: total += 1;
        case 2: { total += 2; break; }
        default: total = 100;
        case 9: int later; later = 5; total += later;
    }
    return total;
}

int first_square_above(int limit) {
    for (int i = 0;; ++i) {
        if (i % 2) continue;
        do { if (i * i > limit) return i; } while (false);
    }
}

TEST(control_flow) {
    EXPECT(classify(opaque(0)) == -1 && classify(opaque(1)) == 3);
    EXPECT(classify(opaque(2)) == 2 && classify(opaque(5)) == 105);
    EXPECT(classify(1) == 3 && classify(9) == 5);
    EXPECT(first_square_above(opaque(20)) == 6);
    int numbers[] = {1, 2, 3}, sum = 0;
    for (thread int &n : numbers) n *= 2;
    for (auto n : numbers) sum += n;
    EXPECT(sum == 12);
    if (int rest = sum % 5) sum = rest;
    EXPECT(sum == 2);
}

constexpr int factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }
constexpr uint power_above(uint n) { uint p = 1; while (p < n) p *= 2; return p; }
constant int squares[] = {0, 1, 4, 9, 16};
constant float2 corners[2][2] = {{{0, 1}, {2, 3}}, {float2(4, 5)}};
enum Shape : ushort { Dot, Line = 4, Plane };

TEST(constants) {
    float scratch[power_above(factorial(3))] = {[0 ... 3] = 2.0f};
    static_assert(sizeof(scratch) == 32 && sizeof(Shape) == 2 && Plane == 5, "");
    EXPECT(scratch[opaque(3)] == 2 && scratch[opaque(4)] == 0);
    EXPECT(power_above(opaque(33u)) == 64);
    EXPECT(squares[opaque(3)] == 9 && sizeof(squares) / sizeof(squares[0]) == 5);
    EXPECT(corners[opaque(1)][0].y == 5 && corners[opaque(1)][1].x == 0);
}

TEST(lambdas) {
    int total = opaque(1);
    auto add = [&](auto amount) { total += amount; };
    auto snapshot = [=]() -> float { return total; };
    add(2);
    add(3u);
    EXPECT(total == 6 && snapshot() == 1);
}

int take_next(thread int &counter) { return counter++; }

TEST(lists_run_in_order) {
    int counter = opaque(4);
    int seen[4] = {counter, ++counter, take_next(counter), counter};
    EXPECT(seen[0] == 4 && seen[1] == 5 && seen[2] == 5 && seen[3] == 6);
}
