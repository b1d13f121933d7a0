
#include "support/backends/dispatch.hpp"

#if defined(__CUDACC__) || defined(__HIPCC__)
#define ON_BOTH_SIDES __host__ __device__
#else
#define ON_BOTH_SIDES
#endif

namespace test::calls {

/// It gives a wrong number for arguments that the library promises not to pass.
template <class R>
struct Resolvent {
  R shift;
  R outside;

  ON_BOTH_SIDES R operator()(R x) const { return x > -shift ? 1 / (x + shift) : outside; }
  ON_BOTH_SIDES R divided_difference(R x, R y) const {
    return x <= y ? -1 / (x + shift) / (y + shift) : 1;
  }
};

namespace {

/// Calls `call(context, type, functor)`.
template <class Call>
void with_function(Device& device, Type type, const Function& f, const Call& call) {
  if (f.kind == Function::resolvent) {
    AmongTypes<Type::float32>::dispatch(device, type, [&](auto& context, auto element) {
      call(context, element, Resolvent<float>{static_cast<float>(f.p), f.outside});
    });
    return;
  }
  MatrixTypes::dispatch(device, type, [&](auto& context, auto element) {
    if (f.kind == Function::sqrt) call(context, element, gk::fn::Sqrt{});
    if (f.kind == Function::inverse_sqrt) call(context, element, gk::fn::InvSqrt{});
    if (f.kind == Function::log) call(context, element, gk::fn::Log{});
    if (f.kind == Function::exp) call(context, element, gk::fn::Exp{});
    if (f.kind == Function::pow) call(context, element, gk::fn::Pow{f.p});
  });
}

}  // namespace

void matrix_function(Device& device, View a, View out, View w, View v, const Function& f,
                     const gk::EighOptions& options) {
  with_function(device, a.type, f,
                [&]<class T>(auto& context, std::type_identity<T>, auto functor) {
                  gk::matrix_function(context, as<const T>(a), as<T>(out), as<RealOf<T>>(w),
                                      as<T>(v), functor, options);
                });
}

void matrix_function(Device& device, View a, View out, const Function& f,
                     const gk::EighOptions& options) {
  with_function(device, a.type, f,
                [&]<class T>(auto& context, std::type_identity<T>, auto functor) {
                  gk::matrix_function(context, as<const T>(a), as<T>(out), functor, options);
                });
}

RawTensor matrix_exp(Device& device, View a) {
  RawTensor out;
  MatrixTypes::dispatch(device, a.type, [&]<class T>(auto& context, std::type_identity<T>) {
    out = download(gk::matrix_function(context, as<const T>(a), gk::fn::Exp{}));
  });
  return out;
}

void matrix_function_grad(Device& device, View w, View v, View dout, View da, const Function& f,
                          const gk::MatrixFunctionGradOptions& options) {
  with_function(device, v.type, f,
                [&]<class T>(auto& context, std::type_identity<T>, auto functor) {
                  gk::matrix_function_grad(context, as<const RealOf<T>>(w), as<const T>(v),
                                           as<const T>(dout), as<T>(da), functor, options);
                });
}

}  // namespace test::calls
