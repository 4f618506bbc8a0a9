// Each copy adds 1 and each move adds 100, so that a value shows its history.
struct Traced {
    int value;
    Traced(int value = 0) : value(value) {}
    Traced(const thread Traced &other) : value(other.value + 1) {}
    Traced(thread Traced &&other) : value(other.value + 100) { other.value = -1; }
    thread Traced &operator=(const thread Traced &other) { value = other.value + 10; return *this; }
    thread Traced &operator=(thread Traced &&other) { value = other.value + 1000; return *this; }
};
struct Holder { int plain; Traced one, many[2]; };
struct Derived : Traced { int extra = 0; };
struct Defaulted {
    Traced inner;
    Defaulted() = default;
    Defaulted(const thread Defaulted &);
    thread Defaulted &operator=(const thread Defaulted &) = default;
};
Defaulted::Defaulted(const thread Defaulted &) = default;

int by_value(Traced traced) { return traced.value; }
int by_constant_value(const Traced traced) { return traced.value; }
int by_reference(const thread Traced &traced) { return traced.value; }
Traced made(int value) { return Traced(value); }
Traced named(int value) { Traced local(value); return local; }
Traced passed(Traced given) { return given; }
Traced referred(const thread Traced &given) { return given; }

TEST(copy_constructors) {
    Traced first(opaque(0));
    const Traced fixed(5);
    Traced second = first, third(second), fourth{third};
    EXPECT(second.value == 1 && third.value == 2 && fourth.value == 3);
    EXPECT(by_value(first) == 1 && by_constant_value(fixed) == 6 && by_reference(first) == 0);
    EXPECT(by_value(Traced(7)) == 7 && by_value(7) == 7 && made(7).value == 7 && named(7).value == 7);
    EXPECT(referred(first).value == 1 && passed(first).value == 101);
    Traced chosen = opaque(true) ? first : second, listed[2] = {first, Traced(4)};
    EXPECT(chosen.value == 1 && by_reference(opaque(false) ? first : third) == 2);
    EXPECT(listed[0].value == 1 && listed[1].value == 4);
    auto captured = [first] { return first.value; };
    int total = 0;
    for (Traced each : listed) total += each.value;
    EXPECT(captured() == 1 && total == 7);
}

TEST(copies_of_members) {
    Holder holder = {opaque(1), 2, {3, 4}};
    Holder copy = holder;
    EXPECT(copy.plain == 1 && copy.one.value == 3 && copy.many[0].value == 4 && copy.many[1].value == 5);
    Derived derived;
    Derived second = derived;
    Traced sliced = second;
    EXPECT(second.value == 1 && sliced.value == 2);
    Defaulted defaulted, other = defaulted;
    EXPECT(other.inner.value == 1);
}

struct Gauge {
    float level;
    void operator=(float given) { level = 2 * given; }
    operator float() const { return level; }
};

TEST(assignments_of_members) {
    Holder holder = {opaque(1), 2, {3, 4}}, target;
    target = holder;
    EXPECT(target.plain == 1 && target.one.value == 12 && target.many[1].value == 14);
    target = Holder{5, 6};
    EXPECT(target.plain == 5 && target.one.value == 1006);
    Derived derived, second;
    derived.extra = 7;
    second = derived;
    EXPECT(second.value == 10 && second.extra == 7);
    Defaulted defaulted, other;
    other = defaulted;
    EXPECT(other.inner.value == 10);
    Gauge gauge, same;
    gauge = 3;
    same = gauge;
    EXPECT(gauge.level == 6 && same.level == 6);
}

int category(const thread Traced &) { return 1; }
int category(thread Traced &&) { return 2; }
template <typename T> int forwarded(T &&given) { return category(static_cast<T &&>(given)); }
thread Traced &&moved(thread Traced &given) { return static_cast<thread Traced &&>(given); }

TEST(moves) {
    Traced source(opaque(3));
    EXPECT(category(source) == 1 && category(Traced()) == 2 && category(moved(source)) == 2);
    EXPECT(forwarded(source) == 1 && forwarded(Traced()) == 2);
    thread Traced &&named = moved(source);
    Traced copy = named, target = moved(source);
    EXPECT(copy.value == 4 && target.value == 103 && source.value == -1);
}

struct Stack {
    int slots[4];
    thread int *top;
    Stack(int first) : slots{first}, top(slots + 1) {}
    Stack(const thread Stack &other) : top(slots + (other.top - other.slots)) {
        for (int i = 0; i < 4; ++i) slots[i] = other.slots[i];
    }
    void push(int value) { *top++ = value; }
};
struct Machine {
    Stack stack;
    Machine() : stack(9) {}
};

TEST(objects_that_point_into_themselves) {
    Stack stack(opaque(1));
    stack.push(2);
    Stack copy = stack;
    copy.push(3);
    EXPECT(stack.slots[1] == 2 && stack.slots[2] == 0 && copy.slots[1] == 2 && copy.slots[2] == 3);
    Machine machine;
    machine.stack.push(8);
    EXPECT(machine.stack.slots[0] == 9 && machine.stack.slots[1] == 8);
}
