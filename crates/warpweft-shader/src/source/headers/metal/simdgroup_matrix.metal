// The 8x8 matrices that a SIMD-group holds, two elements in each lane.

namespace metal {

template <typename T, int Cols, int Rows = Cols> struct simdgroup_matrix {
    static_assert(Cols == 8 && Rows == 8, "a `simdgroup_matrix` has 8 rows and 8 columns");
    using storage_type = vec<T, 2>;
    storage_type __elements;

    simdgroup_matrix() = default;
    template <typename U> simdgroup_matrix(U diagonal) : __elements(__matrix_diagonal(T(diagonal))) {}

    thread storage_type &thread_elements() thread { return __elements; }
    const thread storage_type &thread_elements() const thread { return __elements; }
};
using simdgroup_half8x8 = simdgroup_matrix<half, 8, 8>;
using simdgroup_bfloat8x8 = simdgroup_matrix<bfloat, 8, 8>;
using simdgroup_float8x8 = simdgroup_matrix<float, 8, 8>;

template <typename T, int Cols, int Rows = Cols, typename U>
simdgroup_matrix<T, Cols, Rows> make_filled_simdgroup_matrix(U value) {
    simdgroup_matrix<T, Cols, Rows> filled;
    filled.__elements = vec<T, 2>(T(value));
    return filled;
}

// The origin is a column and a row of the memory, whether or not the matrix is transposed.
#define __MATRIX_LOAD(space) \
    template <typename T> \
    void simdgroup_load(thread simdgroup_matrix<T, 8, 8> &d, const space T *source, ulong stride = 8, \
                        ulong2 origin = ulong2(0), bool transposes = false) { \
        d.__elements = __matrix_load(source + (origin.y * stride + origin.x), stride, transposes); \
    }
#define __MATRIX_STORE(space) \
    template <typename T> \
    void simdgroup_store(simdgroup_matrix<T, 8, 8> a, space T *target, ulong stride = 8, \
                         ulong2 origin = ulong2(0), bool transposes = false) { \
        __matrix_store(a.__elements, target + (origin.y * stride + origin.x), stride, transposes); \
    }
__MATRIX_LOAD(device)
__MATRIX_LOAD(threadgroup)
__MATRIX_LOAD(constant)
__MATRIX_STORE(device)
__MATRIX_STORE(threadgroup)

template <typename R, typename T, typename U, typename V>
void simdgroup_multiply_accumulate(thread simdgroup_matrix<R, 8, 8> &d, simdgroup_matrix<T, 8, 8> a,
                                   simdgroup_matrix<U, 8, 8> b, simdgroup_matrix<V, 8, 8> c) {
    d.__elements = vec<R, 2>(__matrix_multiply_add(a.__elements, b.__elements, c.__elements));
}
template <typename R, typename T, typename U>
void simdgroup_multiply(thread simdgroup_matrix<R, 8, 8> &d, simdgroup_matrix<T, 8, 8> a, simdgroup_matrix<U, 8, 8> b) {
    d.__elements = vec<R, 2>(__matrix_multiply_add(a.__elements, b.__elements, float2(0)));
}
template <typename T, typename U>
simdgroup_matrix<decltype(T() * U()), 8, 8> operator*(simdgroup_matrix<T, 8, 8> a, simdgroup_matrix<U, 8, 8> b) {
    simdgroup_matrix<decltype(T() * U()), 8, 8> product;
    simdgroup_multiply(product, a, b);
    return product;
}
template <typename T, typename U>
thread simdgroup_matrix<T, 8, 8> &operator*=(thread simdgroup_matrix<T, 8, 8> &a, simdgroup_matrix<U, 8, 8> b) {
    simdgroup_multiply(a, a, b);
    return a;
}

} // namespace metal
