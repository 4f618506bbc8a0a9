struct Padded { char tag; float3 position; half weight; };
struct Tight { packed_float3 position; bool flag; uchar3 colour; };
struct alignas(32) Wide { int value; };
static_assert(sizeof(Padded) == 48 && alignof(Padded) == 16, "");
static_assert(sizeof(Tight) == 20 && sizeof(Wide) == 32 && sizeof(half3x3) == 24, "");
static_assert(sizeof(device float *) == 8 && sizeof(vec<ushort, 8>) == 16, "");

TEST(layouts) {
    auto padded = (device Padded *)memory;
    padded[1] = {7, float3(1, 2, 3), 0.5h};
    EXPECT(memory[12] == 7 && as_type<float>(memory[17]) == 2 && memory[20] == 0x3800);
    auto tight = reinterpret_cast<device Tight *>(memory + 32);
    tight[1].position.z = 4;
    tight[1].flag = true;
    tight[1].colour = uchar3(1, 2, 3);
    EXPECT(as_type<float>(memory[39]) == 4 && memory[40] == 1 && memory[41] == 0x030201);
    (*(device vec<ushort, 8> *)(memory + 64))[opaque(5)] = 3;
    EXPECT(memory[66] == 0x30000);
}

device uint &larger(device uint &a, device uint &b) {
    if (a > b) return a;
    return b;
}
void fill(thread float values[], int count) { while (count--) *values++ = count; }

TEST(pointers) {
    device uint *walker = memory + opaque(10);
    *walker-- = 5;
    walker[-1] = 3;
    EXPECT(memory[10] == 5 && memory[8] == 3 && walker - memory == 9);
    EXPECT(walker > memory && walker != nullptr && walker);
    larger(memory[8], memory[10]) += 1;
    EXPECT(memory[10] == 6);
    float first[3], second[3] = {};
    fill(opaque(true) ? first : second, 3);
    EXPECT(first[0] == 2 && second[0] == 0);
    const thread float *end = &first[3];
    EXPECT(end[opaque(-2)] == 1);
    device uint *nothing = nullptr;
    EXPECT(!nothing);
}

TEST(pointers_as_numbers) {
    memory[5] = 55;
    EXPECT(*(device uint *)((uintptr_t)(memory + 1) + opaque(16u)) == 55);
    EXPECT(*(device uint *)(((uintptr_t)(memory + 7) & ~15ul) | 4) == 55);
    const device uint *read_only = memory;
    ((device uchar *)read_only)[1] = 1;
    EXPECT(memory[0] == 256);
}

union Bits { float real; uint word; struct { ushort low, high; }; };
struct Cursor {
    device uint *next;
    thread int &written;
    void put(uint value) { *next++ = value; ++written; }
};

TEST(unions_and_members_that_point) {
    Bits bits = {opaque(1.0f)};
    EXPECT(bits.word == 0x3f800000 && bits.high == 0x3f80);
    float4 v = opaque(float4(1, 2, 3, 4));
    ((thread float2 *)&v)[1] = 9;
    EXPECT(v == float4(1, 2, 9, 9) && reinterpret_cast<thread uint &>(v) == bits.word);
    EXPECT(as_type<Wide>(vec<int, 8>(opaque(4))).value == 4);
    int written = 0;
    Cursor cursor{memory, written};
    for (int i = 0; i < opaque(3); ++i) cursor.put(i + 1);
    EXPECT(written == 3 && memory[2] == 3);
}

TEST(arrays_by_value) {
    array<int2, 3> pairs = {int2(1, 2), int2(3, 4)};
    auto copy = pairs;
    copy[opaque(2)].y = 8;
    EXPECT(pairs[2].y == 0 && copy[2].y == 8 && copy.size() == 3);
    auto stored = (device array<uint, 4> *)memory;
    stored[1][opaque(2)] = 6;
    EXPECT(memory[6] == 6);
}

struct Tally { int count; void add(thread int &from) { count += from; from = 0; } };
thread int &either(bool first, thread int &a, thread int &b) { return first ? a : b; }
void put(thread int &target, int value) { target = value; }
void put(device uint &target, uint value) { target = value; }

TEST(references_to_a_choice) {
    const bool no = opaque(false);
    int a = 0, b = 0, c = 0;
    either(no, a, b) = 1;
    EXPECT(a == 0 && b == 1);
    put(no ? a : no ? b : c, 2);
    EXPECT(a == 0 && b == 1 && c == 2);
    auto &chosen = no ? a : b;
    chosen = 3;
    (no ? a : b)++;
    *&(no ? a : c) = 5;
    EXPECT(a == 0 && b == 4 && c == 5);
    Tally left{0}, right{1};
    (no ? left : right).add(no ? a : b);
    (no ? left : right).count *= 2;
    EXPECT(left.count == 0 && right.count == 10 && b == 0);
    put(no ? memory[0] : memory[1], 6u);
    EXPECT(memory[0] == 0 && memory[1] == 6);
}

TEST(references_to_an_assignment) {
    int a = 0;
    put(++a, 7);
    EXPECT(a == 7);
    put(a = 1, 8);
    EXPECT(a == 8);
    thread int &direct(a += 1);
    direct *= 2;
    thread int &braced{a};
    ++braced;
    EXPECT(a == 19);
}
