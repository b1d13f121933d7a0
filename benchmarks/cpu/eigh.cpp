// eigh, eigvalsh and their gradients.

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "eigh_eigen.hpp"
#include "harness.hpp"

namespace bench {
namespace {

template <class T>
struct Operands {
  using Real = typename PlainEigen<T>::Real;

  Operands(std::int64_t count, std::int64_t n)
      : a(random<T>({count, n, n})),
        v(zeros<T>({count, n, n})),
        dv(random<T>({count, n, n}, 1)),
        da(zeros<T>({count, n, n})),
        w(zeros<Real>({count, n})),
        dw(random<Real>({count, n}, 2)) {
    gk::eigh(context(), a, w, v);
  }

  Array<T> a, v, dv, da;
  Array<Real> w, dw;
};

/// Eigen's solver takes seconds above this order.
constexpr std::int64_t largest_for_eigen_solver = 1024;

template <class T>
void add_shape(std::int64_t count, std::int64_t n) {
  using Data = Operands<T>;
  const std::int64_t matrices = count * n * n * static_cast<std::int64_t>(sizeof(T));
  const std::int64_t values = count * n * static_cast<std::int64_t>(sizeof(typename Data::Real));
  const auto add = [=](const Case& added, const char* contender, auto result, auto call) {
    added.add(contender, [=](Run& run) {
      Data data(count, n);
      run.time([&] { call(data); });
      run.check(data.*result);
    });
  };

  const Case eigh("eigh", type_name<T>, {count, n, n});
  const Case eigvalsh("eigvalsh", type_name<T>, {count, n, n});
  const Case eigh_grad("eigh_grad", type_name<T>, {count, n, n});
  const Case eigvalsh_grad("eigvalsh_grad", type_name<T>, {count, n, n});
  add(eigh, "gradkern", &Data::w, [](Data& x) { gk::eigh(context(), x.a, x.w, x.v); });
  add(eigvalsh, "gradkern", &Data::w, [](Data& x) { gk::eigvalsh(context(), x.a, x.w); });
  add(eigh_grad, "gradkern", &Data::da,
      [](Data& x) { gk::eigh_grad(context(), x.w, x.v, x.dw, x.dv, x.da); });
  add(eigvalsh_grad, "gradkern", &Data::da,
      [](Data& x) { gk::eigvalsh_grad(context(), x.v, x.dw, x.da); });

  if constexpr (std::is_same_v<T, float>) {
    const PlainEigen<T> plain{count, n};
    if (n <= largest_for_eigen_solver) {
      add(eigh, "eigen", &Data::w,
          [=](Data& x) { plain.eigh(x.a.data(), x.w.data(), x.v.data()); });
      add(eigvalsh, "eigen", &Data::w,
          [=](Data& x) { plain.eigh(x.a.data(), x.w.data(), nullptr); });
    }
    add(eigh_grad, "eigen", &Data::da, [=](Data& x) {
      plain.eigh_grad(x.w.data(), x.v.data(), x.dw.data(), x.dv.data(), x.da.data());
    });
    add(eigvalsh_grad, "eigen", &Data::da,
        [=](Data& x) { plain.eigvalsh_grad(x.v.data(), x.dw.data(), x.da.data()); });
  }

  eigh.add_floor(matrices, matrices + values);
  eigvalsh.add_floor(matrices, values);
  eigh_grad.add_floor(2 * (matrices + values), matrices);
  eigvalsh_grad.add_floor(matrices + values, matrices);
}

struct Shape {
  std::int64_t count;
  std::int64_t n;
};

template <class T>
void add_shapes(std::initializer_list<Shape> shapes) {
  for (const Shape& shape : shapes) add_shape<T>(shape.count, shape.n);
}

template <class... Types>
void add_one_shape_of_each_size() {
  (add_shapes<Types>({{16384, 3}, {4096, 8}, {512, 24}, {32, 96}, {1, 512}}), ...);
}

}  // namespace

void add_cases() {
  add_shapes<float>({{65536, 3}, {16384, 8}, {4096, 16}, {1024, 32}, {256, 64}, {64, 128}});
  add_shapes<float>({{8, 256}, {1, 1024}, {1, 2048}});
  // Orders that fill no tile, and single matrices.
  add_shapes<float>({{30001, 5}, {2001, 21}, {301, 47}, {3, 333}, {1, 6}, {1, 30}, {1, 100}});
  add_one_shape_of_each_size<double, std::complex<float>, std::complex<double>>();
}

}  // namespace bench
