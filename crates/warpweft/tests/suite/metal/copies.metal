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

TEST(an_object_in_braces_is_itself) {
    Traced source(opaque(3)), target;
    target = {source};
    EXPECT(target.value == 13 && source.value == 3 && category({source}) == 1);
    Holder holder = {1, 2}, other;
    other = {holder};
    EXPECT(other.one.value == 12 && holder.one.value == 2);
}

struct OnlyConstructs {
    Traced inner;
    OnlyConstructs() = default;
    OnlyConstructs(const thread OnlyConstructs &) = default;
};
struct OnlyAssigns {
    Traced inner;
    thread OnlyAssigns &operator=(const thread OnlyAssigns &) = default;
};
struct OnlyDestroys {
    Traced inner;
    ~OnlyDestroys() = default;
};
template <typename T> bool is_never_moved() {
    T source, assigned;
    T built = static_cast<thread T &&>(source);
    assigned = static_cast<thread T &&>(source);
    return built.inner.value == 1 && assigned.inner.value == 10 && source.inner.value == 0;
}

TEST(a_declared_copy_leaves_no_implicit_move) {
    EXPECT(is_never_moved<OnlyConstructs>() && is_never_moved<OnlyAssigns>() && is_never_moved<OnlyDestroys>());
}

TEST(what_expires_is_moved) {
    Traced part = Holder{1, opaque(2)}.one;
    EXPECT(part.value == 102);
    part = Holder{1, 2, {3, 4}}.many[1];
    EXPECT(part.value == 1004);
    Traced first(1), second(2);
    Traced chosen = opaque(false) ? moved(first) : moved(second);
    EXPECT(chosen.value == 102 && first.value == 1 && second.value == -1);
    Traced mixed = opaque(true) ? moved(first) : second;
    EXPECT(mixed.value == 101 && first.value == -1);
}

struct Scaled : Holder, Gauge {
    thread Scaled &operator=(const thread Scaled &other) {
        Holder::operator=(other);
        this->Gauge::operator=(other.level);
        return *this;
    }
};
struct Doubler { int operator()(int x) const { return 2 * x; } };
struct Tripler : Doubler { int operator()(int x) const { return Doubler::operator()(x) + x; } };

TEST(operators_of_a_base) {
    Scaled source, target;
    source.level = opaque(4.0f);
    target = source;
    EXPECT(target.one.value == 10 && target.level == 8 && Tripler()(5) == 15);
}

struct Tally {
    mutable int calls;
    int next() const { return ++calls; }
};
int next_of(const thread Tally *tally) { return tally->next(); }

TEST(mutable_members) {
    const Tally fixed = {5}, copy = fixed;
    fixed.next();
    EXPECT(next_of(&fixed) == 7 && fixed.calls == 7 && copy.calls == 5);
    const thread Tally &temporary = Tally{1};
    EXPECT(next_of(&temporary) == 2 && temporary.calls == 2);
}

struct Counted {
    int copies = 0;
    constexpr Counted() {}
    constexpr Counted(const thread Counted &other) : copies(other.copies + 1) {}
};
struct Sized { int length; Counted counted; };
constexpr Sized sized() { return Sized{3}; }

TEST(a_number_in_a_temporary_stays_constant) {
    constexpr int length = sized().length;
    int list[length] = {};
    EXPECT(sizeof(list) == 12);
}
