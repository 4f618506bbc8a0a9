// The type traits of the Metal standard library.

using nullptr_t = decltype(nullptr);

namespace metal {

using nullptr_t = decltype(nullptr);

template <typename T, T V> struct integral_constant {
    static constexpr constant T value = V;
    using value_type = T;
    using type = integral_constant;
    constexpr operator T() const { return V; }
    constexpr T operator()() const { return V; }
};
template <bool B> using bool_constant = integral_constant<bool, B>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <typename T> struct type_identity { using type = T; };
template <typename...> using void_t = void;
template <typename T> T declval();

template <bool, typename T = void> struct enable_if {};
template <typename T> struct enable_if<true, T> : type_identity<T> {};
template <bool B, typename T = void> using enable_if_t = typename enable_if<B, T>::type;

template <bool, typename T, typename F> struct conditional : type_identity<T> {};
template <typename T, typename F> struct conditional<false, T, F> : type_identity<F> {};
template <bool B, typename T, typename F> using conditional_t = typename conditional<B, T, F>::type;

template <typename, typename> struct is_same : false_type {};
template <typename T> struct is_same<T, T> : true_type {};
template <typename A, typename B> constexpr constant bool is_same_v = is_same<A, B>::value;

template <typename... B> struct conjunction : bool_constant<(bool(B::value) && ...)> {};
template <typename... B> struct disjunction : bool_constant<(bool(B::value) || ...)> {};
template <typename B> struct negation : bool_constant<!B::value> {};
template <typename... B> constexpr constant bool conjunction_v = conjunction<B...>::value;
template <typename... B> constexpr constant bool disjunction_v = disjunction<B...>::value;
template <typename B> constexpr constant bool negation_v = !B::value;

// A trait that gives its argument, unless a specialisation says otherwise.
#define __TRANSFORM(name) \
    template <typename T> struct name : type_identity<T> {}; \
    template <typename T> using name##_t = typename name<T>::type;
__TRANSFORM(remove_const)
__TRANSFORM(remove_volatile)
__TRANSFORM(remove_reference)
__TRANSFORM(remove_pointer)
__TRANSFORM(remove_extent)
__TRANSFORM(remove_addrspace)
__TRANSFORM(make_scalar)
__TRANSFORM(make_signed)
__TRANSFORM(make_unsigned)
#undef __TRANSFORM

template <typename T> struct remove_const<const T> : type_identity<T> {};
template <typename T> struct remove_volatile<volatile T> : type_identity<T> {};
template <typename T> struct remove_reference<T &> : type_identity<T> {};
template <typename T> struct remove_reference<T &&> : type_identity<T> {};
template <typename T> struct remove_pointer<T *> : type_identity<T> {};
template <typename T, size_t N> struct remove_extent<T[N]> : type_identity<T> {};
template <typename T> struct remove_addrspace<thread T> : type_identity<T> {};
template <typename T> struct remove_addrspace<threadgroup T> : type_identity<T> {};
template <typename T> struct remove_addrspace<device T> : type_identity<T> {};
template <typename T> struct remove_addrspace<constant T> : type_identity<T> {};
template <typename T, int N> struct make_scalar<vec<T, N>> : type_identity<T> {};
template <typename T, int N> struct make_scalar<packed_vec<T, N>> : type_identity<T> {};
template <typename T, int N> struct make_signed<vec<T, N>> : type_identity<vec<make_signed_t<T>, N>> {};
template <typename T, int N> struct make_unsigned<vec<T, N>> : type_identity<vec<make_unsigned_t<T>, N>> {};

#define __SIGNED_PAIR(S, U) \
    template <> struct make_signed<U> : type_identity<S> {}; \
    template <> struct make_unsigned<S> : type_identity<U> {};
__SIGNED_PAIR(char, uchar)
__SIGNED_PAIR(short, ushort)
__SIGNED_PAIR(int, uint)
__SIGNED_PAIR(long, ulong)
#undef __SIGNED_PAIR

template <typename T> using add_const_t = const T;
template <typename T> struct add_const : type_identity<const T> {};
template <typename T> using add_pointer_t = remove_reference_t<T> *;
template <typename T> struct add_pointer : type_identity<add_pointer_t<T>> {};
template <typename T> using remove_cv_t = remove_const_t<remove_volatile_t<T>>;
template <typename T> struct remove_cv : type_identity<remove_cv_t<T>> {};
template <typename T> using decay_t = remove_cv_t<remove_addrspace_t<remove_reference_t<T>>>;
template <typename T> struct decay : type_identity<decay_t<T>> {};
template <typename A, typename B> using common_type_t = decltype(true ? declval<A>() : declval<B>());
template <typename A, typename B> struct common_type : type_identity<common_type_t<A, B>> {};

template <typename T> struct vec_elements : integral_constant<int, 1> {};
template <typename T, int N> struct vec_elements<vec<T, N>> : integral_constant<int, N> {};
template <typename T, int N> struct vec_elements<packed_vec<T, N>> : integral_constant<int, N> {};

template <typename T, typename... Any>
constexpr constant bool __is_among = (is_same_v<remove_cv_t<remove_addrspace_t<T>>, Any> || ...);

#define __PREDICATE(name, ...) \
    template <typename T> constexpr constant bool name##_v = __VA_ARGS__; \
    template <typename T> struct name : bool_constant<name##_v<T>> {};
__PREDICATE(is_void, __is_among<T, void>)
__PREDICATE(is_floating_point, __is_among<T, half, bfloat, float>)
__PREDICATE(is_unsigned, __is_among<T, bool, uchar, ushort, uint, ulong>)
__PREDICATE(is_integral, is_unsigned_v<T> || __is_among<T, char, short, int, long>)
__PREDICATE(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
__PREDICATE(is_signed, is_arithmetic_v<T> && !is_unsigned_v<T>)
__PREDICATE(is_const, !is_same_v<T, remove_const_t<T>>)
__PREDICATE(is_reference, !is_same_v<T, remove_reference_t<T>>)
__PREDICATE(is_array, !is_same_v<T, remove_extent_t<T>>)
__PREDICATE(is_pointer, !is_same_v<remove_cv_t<T>, remove_pointer_t<remove_cv_t<T>>>)
__PREDICATE(is_scalar, is_arithmetic_v<T> || is_pointer_v<T>)
__PREDICATE(is_vector, !is_same_v<remove_cv_t<T>, make_scalar_t<remove_cv_t<T>>>)
__PREDICATE(__is_valid_simdgroup_type,
            __is_among<make_scalar_t<T>, char, uchar, short, ushort, int, uint, half, float>)
#undef __PREDICATE

template <typename To> true_type __converts(To);
template <typename From, typename To, typename = void> struct is_convertible : false_type {};
template <typename From, typename To>
struct is_convertible<From, To, void_t<decltype(__converts<To>(declval<From>()))>> : true_type {};
template <typename From, typename To>
constexpr constant bool is_convertible_v = is_convertible<From, To>::value;

} // namespace metal
