// Declares the part of Metal's library that SPIRV-Cross calls, so that clang can parse its output.
// That finds reserved names, bad types and addresses of vectors' components, but it knows nothing
// of address spaces. A function that Metal has, and that a new kernel needs, belongs here.
#define kernel
#define thread
#define threadgroup
#define device
#define constant const

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using size_t = ulong;
using uint64_t = ulong;
using half = _Float16;

// The value of a function constant.
struct specialised {
    template <class T>
    operator T() const;
};

template <class T, size_t Length>
struct spvUnsafeArray {
    T elements[Length];
    T &operator[](size_t);
    const T &operator[](size_t) const;
};

// clang-format off
namespace metal {

template <class T, int Length> using vec = T __attribute__((ext_vector_type(Length)));
template <class T, size_t Length> using array = spvUnsafeArray<T, Length>;

#define VECTOR(name, T, length) using name##length = vec<T, length>; using packed_##name##length = name##length;
#define VECTORS(name, T) VECTOR(name, T, 2) VECTOR(name, T, 3) VECTOR(name, T, 4)
VECTORS(char, char) VECTORS(short, short) VECTORS(int, int) VECTORS(long, long)
VECTORS(uchar, uchar) VECTORS(ushort, ushort) VECTORS(uint, uint) VECTORS(ulong, ulong)
VECTORS(half, half) VECTORS(float, float)
// This is what clang makes of a comparison of vectors.
VECTORS(bool, int)

// metal.py calls this for a vector's constructor, which clang lacks.
template <class Vector, class... Components> constexpr Vector construct(Components...) { return {}; }
template <class To, class From> To as_type(From);

template <class T, int Columns, int Rows> struct matrix {
    using Column = vec<T, Rows>;
    constexpr matrix() {}
    template <class First, class... Rest> constexpr explicit matrix(First, Rest...) {}
    Column &operator[](int);
    const Column &operator[](int) const;
    friend matrix operator+(matrix, matrix) { return {}; }
    friend matrix operator-(matrix, matrix) { return {}; }
    friend matrix operator*(matrix, T) { return {}; }
    friend Column operator*(matrix, vec<T, Columns>) { return {}; }
    friend vec<T, Columns> operator*(Column, matrix) { return {}; }
    template <int Others> matrix<T, Others, Rows> operator*(matrix<T, Others, Columns>) const;
};
#define MATRIX(columns, rows) using float##columns##x##rows = matrix<float, columns, rows>;
MATRIX(2, 2) MATRIX(2, 3) MATRIX(2, 4) MATRIX(3, 2) MATRIX(3, 3) MATRIX(3, 4) MATRIX(4, 2) MATRIX(4, 3) MATRIX(4, 4)
template <class T, int Columns, int Rows> matrix<T, Rows, Columns> transpose(matrix<T, Columns, Rows>);
template <class T, int Side> T determinant(matrix<T, Side, Side>);

// Functions whose arguments and result all have one type.
#define OF_1(name) template <class T> T name(T);
#define OF_2(name) template <class T> T name(T, T);
#define OF_3(name) template <class T> T name(T, T, T);
#define MATHEMATICS \
    OF_1(abs) OF_1(acos) OF_1(asin) OF_1(atan) OF_1(ceil) OF_1(cos) OF_1(cosh) OF_1(exp) OF_1(exp2) \
    OF_1(floor) OF_1(fract) OF_1(log) OF_1(log2) OF_1(normalize) OF_1(rint) OF_1(round) OF_1(rsqrt) \
    OF_1(sin) OF_1(sinh) OF_1(sqrt) OF_1(tan) OF_1(tanh) OF_1(trunc) \
    OF_2(atan2) OF_2(cross) OF_2(fmod) OF_2(max) OF_2(min) OF_2(pow) OF_2(powr) OF_2(step) \
    OF_3(clamp) OF_3(fma) OF_3(mix) OF_3(smoothstep)
MATHEMATICS
namespace fast { MATHEMATICS }
namespace precise { MATHEMATICS }
OF_1(clz) OF_1(ctz) OF_1(popcount) OF_1(reverse_bits) OF_2(mulhi)

// SPIRV-Cross brings its own for integers.
float sign(float); float2 sign(float2); float3 sign(float3); float4 sign(float4);
template <class T> float length(T);
template <class T> float distance(T, T);
template <class T> float dot(T, T);
template <class T> bool any(T);
template <class T> bool all(T);
template <class T> decltype(T{} < T{}) isnan(T);
template <class T> decltype(T{} < T{}) isinf(T);
template <class T, class Integers> T ldexp(T, Integers);
template <class T, class Booleans> T select(T otherwise, T chosen, Booleans);
template <class T> T extract_bits(T from, uint offset, uint count);
template <class T> T insert_bits(T into, T bits, uint offset, uint count);
uint pack_float_to_unorm4x8(float4), pack_float_to_snorm4x8(float4);
uint pack_float_to_unorm2x16(float2), pack_float_to_snorm2x16(float2);
float4 unpack_unorm4x8_to_float(uint), unpack_snorm4x8_to_float(uint);
float2 unpack_unorm2x16_to_float(uint), unpack_snorm2x16_to_float(uint);

enum memory_order { memory_order_relaxed, memory_order_seq_cst };
enum thread_scope { thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device };
enum class mem_flags { mem_none, mem_threadgroup, mem_device, mem_texture };
mem_flags operator|(mem_flags, mem_flags);
void simdgroup_barrier(mem_flags), threadgroup_barrier(mem_flags);
void atomic_thread_fence(mem_flags, memory_order, thread_scope = thread_scope_device);

#define UPDATE(T, name) T atomic_##name##_explicit(volatile atomic_##T *, T, memory_order);
#define ATOMIC(T) \
    struct atomic_##T; \
    T atomic_load_explicit(const volatile atomic_##T *, memory_order); \
    void atomic_store_explicit(volatile atomic_##T *, T, memory_order); \
    bool atomic_compare_exchange_weak_explicit(volatile atomic_##T *, T *, T, memory_order, memory_order); \
    UPDATE(T, exchange) UPDATE(T, fetch_add) UPDATE(T, fetch_sub) UPDATE(T, fetch_min) UPDATE(T, fetch_max) \
    UPDATE(T, fetch_and) UPDATE(T, fetch_or) UPDATE(T, fetch_xor)
ATOMIC(int) ATOMIC(uint)

#define OF_LANE(name) template <class T> T simd_##name(T, ushort lane);
OF_LANE(broadcast) OF_LANE(shuffle) OF_LANE(shuffle_down) OF_LANE(shuffle_up) OF_LANE(shuffle_xor)
OF_1(simd_and) OF_1(simd_broadcast_first) OF_1(simd_max) OF_1(simd_min) OF_1(simd_or) OF_1(simd_sum)
OF_1(simd_prefix_exclusive_sum) OF_1(simd_prefix_inclusive_sum) OF_1(simd_xor)
bool simd_all(bool), simd_any(bool), simd_is_first();

template <class T> bool is_function_constant_defined(T);
template <class T> struct is_integral { static constexpr bool value = true; };
template <bool Holds, class T = void> struct enable_if;
template <class T> struct enable_if<true, T> { using type = T; };

}  // namespace metal
// clang-format on
