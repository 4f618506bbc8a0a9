int grade(int) { return 1; }
int before_the_overload() { return grade(1.5f); }
int grade(float) { return 2; }
constant int shade = 1;
namespace inner {
int before_the_constant() { return shade; }
constant int shade = 2;
}

TEST(later_declarations_are_not_seen) {
    EXPECT(before_the_overload() == 1 && grade(1.5f) == 2);
    EXPECT(inner::before_the_constant() == 1 && inner::shade == 2);
}

struct Left { int value; };
struct Right { int other; };
struct Joined : Left, Right {
    int value;
    int hidden() const { return Left::value; }
};

TEST(casts_between_bases) {
    Joined joined = {{1}, {2}, opaque(3)};
    thread Right *right = &joined;
    EXPECT(joined.hidden() == 1 && right->other == 2 && right == &joined);
    EXPECT(static_cast<thread Joined *>(right)->value == 3 && static_cast<thread Joined &>(*right).value == 3);
    EXPECT(reinterpret_cast<thread Right *>(&joined)->other == 1);
    thread Joined *nothing = opaque(true) ? nullptr : &joined;
    right = nothing;
    EXPECT(right == nullptr);
}

struct Seeded {
    int seed;
    char tag;
    Seeded(int seed) : seed(seed) {}
};
struct Inheriting : Seeded {
    using Seeded::Seeded;
    char extra = 9;
};
#pragma pack(push, 4)
struct Squeezed { long first; int second; };
#pragma pack(pop)
struct Roomy { long first; int second; };

TEST(inherited_constructors_and_layouts) {
    Inheriting object(opaque(2));
    EXPECT(object.seed == 2 && object.extra == 9);
    EXPECT(sizeof(Inheriting) == 8 && sizeof(Squeezed) == 12 && sizeof(Roomy) == 16);
}

enum Masks { Top = 0x80000000, All = 0xffffffff };
enum Huge { Small = 1, Large = 0x100000000, Larger };

TEST(types_of_enumerators_and_characters) {
    EXPECT(Top > 0 && long(All) == 0xffffffffl && sizeof(Masks) == 4);
    EXPECT(Larger - Small == 0x100000000 && sizeof(Huge) == 8);
    EXPECT(sizeof('a') == 1 && 'a' == 97 && '\377' == -1);
}

struct Handle {
    Left target;
    thread Left *operator->() { return &target; }
    Left operator*() const { return {7}; }
    int operator,(int more) const { return target.value + more; }
};
template <typename T> auto value_of(T object, int) -> decltype(object.value) { return object.value; }
template <typename T> int value_of(T, long) { return -1; }
const thread int &greater(const thread int &a, const thread int &b) { return a > b ? a : b; }

TEST(arrows_commas_and_results) {
    Handle handle = {{opaque(1)}};
    EXPECT(handle->value == 1 && (*handle).value == 7 && (handle, 2) == 3);
    const Left left = {4};
    EXPECT(value_of(left, 0) == 4 && value_of(1.5f, 0) == -1 && is_same_v<decltype(left.value), int>);
    int a = opaque(3), b = 2;
    const thread int &chosen = greater(a, b);
    a = 9;
    EXPECT(chosen == 9);
    const int fixed = opaque(1);
    const thread int *first = &fixed, *second = &fixed;
    EXPECT(first == second);
}

struct Provider { int source() const { return 1; } };
int source() { return 2; }
template <typename Base> struct Client : Base {
    int both() const { return 10 * source() + this->source(); }
};
int taken(thread int &) { return 1; }
int taken(float) { return 2; }
struct Flagged {
    explicit operator bool() const { return true; }
    operator int() const { return 5; }
};
struct Greedy {
    int mark;
    Greedy() : mark(0) {}
    template <typename T> Greedy(T &&) : mark(9) {}
};

TEST(candidates_that_do_not_count) {
    EXPECT(Client<Provider>().both() == 21 && taken(3) == 2 && Flagged() + 1 == 6);
    Greedy changing;
    const Greedy fixed;
    EXPECT(Greedy(changing).mark == 9 && Greedy(fixed).mark == 0);
}
