struct Count {
    int n; thread int *at;
    Count(int n = 0) : n(n), at(&this->n) {}
    Count(const thread Count &other) : Count(other.n + 1) {}
    Count(thread Count &&) = default;
    thread Count &operator=(const thread Count &other) { n = other.n; return *this; }
    operator thread int &() { return n; }
    thread int *begin() { return at; }
    thread int *end() { return at + 1; }
};
struct Both : Count { Count many[2]; union { float f; uint u; }; };
template <typename T> decltype(auto) pass(T &&given) { return static_cast<T &&>(given); }
template <typename... B> bool every(B... b) { return (b && ...); }
kernel void objects(device int *out, uint i [[thread_position_in_grid]]) {
    Both a, b = a;
    b = pass(a);
    int list[] = {a.n, ++a, sizeof(Both)};
    auto next = [k = 1, &b]() mutable -> decltype((b.n)) { k++; return b.n; };
    for (auto &n : i ? a : b) out[i] += n + list[i] + next() + every(i, out[0]);
}
