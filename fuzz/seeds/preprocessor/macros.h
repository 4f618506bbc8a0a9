#pragma once
#define EMPTY
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define QUOTE(x) #x
#define CALL(f, ...) f(0, ##__VA_ARGS__) __VA_OPT__(+ 1)
#define NAMED(rest...) rest
#define SELF SELF + OTHER
#define OTHER SELF \
    * 2
JOIN(float, __LINE__) QUOTE("a\n" 'b') CALL(g) CALL(g, (1, 2), EMPTY) NAMED(1, 2) SELF __FILE__ __COUNTER__
_Pragma("unroll") 1.xxx 1.#INF 0x1.8p1f 1'000u .5e-3h /* é */ // note \
continued
#undef SELF
