struct Pair { int first, second; };
decltype(auto) same(thread int &value) { return value; }
decltype(auto) first_of(thread Pair &pair) { return (pair.first); }
decltype(auto) copy_of_first(thread Pair &pair) { return pair.first; }
template <typename P> auto at(P pointer, int index) -> decltype(pointer[index]) { return pointer[index]; }

TEST(decltype_gives_references) {
    int a = opaque(1), b = 2, numbers[2] = {};
    decltype(auto) copy = a;
    decltype(auto) alias = (a);
    decltype(auto) again = alias;
    decltype(numbers[0]) element = numbers[1];
    copy = 5;
    again += 2;
    element = 4;
    same(b) = 6;
    EXPECT(a == 3 && copy == 5 && numbers[1] == 4 && b == 6);
    Pair pair = {1, 2};
    first_of(pair) = 7;
    at(memory, 3) = 8;
    EXPECT(pair.first == 7 && memory[3] == 8);
    static_assert(is_same_v<decltype(copy_of_first(pair)), int> && is_same_v<decltype(pair.first), int>, "");
    static_assert(is_reference_v<decltype(alias)> && is_reference_v<decltype(++a)>, "");
    static_assert(!is_reference_v<__typeof__(alias)> && !is_reference_v<decltype(a++)>, "");
}

struct Link { thread int &target; int seen; };
struct Built {
    thread int &target;
    Built(thread int &target) : target(target) {}
};
struct Counting {
    int count;
    int bump() { return ++count; }
    Pair both() { return {count, bump()}; }
};
int stamp(device uint *at) { return *at = 9; }
Pair pair_of(int first, int second) { return {first, second}; }
int clear(thread Pair &pair) { return pair.first = 0; }
struct Outer { Pair pair; int cleared; };

TEST(lists_run_in_order_beside_references) {
    int i = opaque(4), j = 0;
    Pair pair = {i, ++i};
    EXPECT(pair.first == 4 && pair.second == 5);
    Link link = {i, ++i};
    link.target += 10;
    EXPECT(i == 16 && link.seen == 6);
    Counting counting = {1};
    EXPECT(counting.both().first == 1);
    uint stamped[2] = {memory[0], uint(stamp(memory))};
    EXPECT(stamped[0] == 0 && stamped[1] == 9);
    Outer outer = {pair, clear(pair)};
    EXPECT(outer.pair.first == 4 && pair.first == 0);
    Link chosen = {opaque(true) ? j : i, 0};
    Built built(opaque(true) ? j : i);
    chosen.target += 1;
    built.target += 2;
    EXPECT(j == 3);
}

TEST(a_local_struct_holds_a_reference) {
    struct Local { thread int &target; };
    int value = 1;
    Local local = {value};
    local.target = 2;
    EXPECT(value == 2);
}

struct Boxed {
    float content;
    operator thread float &() { return content; }
};
void double_it(thread float &value) { value *= 2; }

TEST(conversions_to_references) {
    Boxed boxed = {opaque(1.0f)};
    thread float &inside = boxed;
    const thread float &watched = boxed;
    inside += 1;
    double_it(boxed);
    static_cast<thread float &>(boxed) += 1;
    ++boxed;
    EXPECT(boxed.content == 6 && watched == 6 && boxed + 1 == 7);
}

struct Span {
    device uint *start;
    uint count;
    device uint *begin() const { return start; }
    device uint *end() const { return start + count; }
};
namespace steps {
struct Step {
    int at;
    constexpr int operator*() const { return at; }
    constexpr void operator++() { at += 2; }
    constexpr bool operator!=(int end) const { return at < end; }
};
struct Odd { int limit; };
constexpr Step begin(Odd) { return {1}; }
constexpr int end(Odd odd) { return odd.limit; }
}
constexpr int sum_of_odd(int limit) {
    int sum = 0;
    for (int n : steps::Odd{limit}) {
        if (n == 3) continue;
        if (n > 8) break;
        sum += n;
    }
    return sum;
}

TEST(ranges_with_iterators) {
    uint next = 0;
    for (device uint &slot : Span{memory + 1, opaque(3u)}) slot = ++next;
    EXPECT(memory[0] == 0 && memory[1] == 1 && memory[3] == 3 && memory[4] == 0);
    EXPECT(sum_of_odd(opaque(6)) == 6 && sum_of_odd(opaque(20)) == 13 && sum_of_odd(opaque(0)) == 0);
    static_assert(sum_of_odd(20) == 13, "");
}

struct View { device float *data; int count; };
struct Views { char tag; View views[3]; thread int &owner; };
static_assert(sizeof(View) == 16 && sizeof(Views) == 64 && alignof(Views) == 8, "");
static_assert(sizeof(device float *[4]) == 32, "");

bool counted(thread int &calls, bool result) { ++calls; return result; }
template <typename... B> bool all_of(thread int &calls, B... results) { return (counted(calls, results) && ...); }
template <typename... B> bool any_of(thread int &calls, B... results) { return (... || counted(calls, results)); }
struct Fuzzy {
    int truth;
    explicit operator bool() const { return truth != 0; }
    Fuzzy operator&&(Fuzzy other) const { return {truth + other.truth}; }
};

TEST(logic_that_is_folded_or_overloaded) {
    int calls = 0;
    EXPECT(!all_of(calls, true, opaque(false), true) && calls == 2);
    EXPECT(any_of(calls, opaque(true), false) && calls == 3);
    EXPECT(all_of(calls) && !any_of(calls));
    EXPECT((Fuzzy{opaque(0)} && Fuzzy{2}).truth == 2);
}

TEST(captures_with_initialisers) {
    int total = opaque(1);
    auto add = [&sum = total, step = 1]() mutable { sum += step++; };
    add();
    add();
    EXPECT(total == 4);
}
