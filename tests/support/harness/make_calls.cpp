#include "support/harness/make_calls.hpp"

#include <string>

#include "support/inputs/matrix.hpp"

namespace test {
namespace {

using std::to_string;
using Views = Call::Views;

std::string describe(const gk::LogcumsumexpOptions& options) {
  return (options.flatten ? ", flatten" : ", axis " + to_string(options.axis)) +
         (options.exclusive ? ", exclusive" : "") + (options.reverse ? ", reverse" : "");
}

std::string describe(const gk::MeanOptions& options) {
  return ", axes " + to_string(options.axes) + (options.keepdim ? ", keepdim" : "");
}

std::string describe(const gk::DiagonalOptions& options) {
  return ", offset " + to_string(options.offset) + ", axes " +
         to_string(Dims{options.axis1, options.axis2});
}

std::string describe(gk::Uplo uplo) { return uplo == gk::Uplo::lower ? ", lower" : ", upper"; }

Call with_status(Call call, const Array& matrices, Status status) {
  if (status == Status::wanted) call.outputs.push_back({Type::int32, batch_shape(matrices)});
  return call;
}

gk::StatusView status_view(const Views& views) {
  if (views.back().type != Type::int32) return std::nullopt;
  return calls::as_status(views.back());
}

}  // namespace

Call logcumsumexp(const Array& x, const gk::LogcumsumexpOptions& options, const Dims& y_shape) {
  return {"logcumsumexp" + describe(options),
          {&x},
          {{x.type(), y_shape}},
          [options](Device& device, const Views& views) {
            calls::logcumsumexp(device, views[0], views[1], options);
          }};
}

Call logcumsumexp_grad(const Array& x, const Array& dy, const gk::LogcumsumexpOptions& options) {
  return {"logcumsumexp_grad" + describe(options),
          {&x, &dy},
          {{x.type(), x.shape()}},
          [options](Device& device, const Views& views) {
            calls::logcumsumexp_grad(device, views[0], views[1], views[2], options);
          }};
}

Call logcumsumexp_jvp(const Array& x, const Array& tx, const gk::LogcumsumexpOptions& options,
                      const Dims& ty_shape) {
  return {"logcumsumexp_jvp" + describe(options),
          {&x, &tx},
          {{x.type(), ty_shape}},
          [options](Device& device, const Views& views) {
            calls::logcumsumexp_jvp(device, views[0], views[1], views[2], options);
          }};
}

Call mean(const Array& x, const gk::MeanOptions& options, const Dims& y_shape) {
  return {"mean" + describe(options),
          {&x},
          {{x.type(), y_shape}},
          [options](Device& device, const Views& views) {
            calls::mean(device, views[0], views[1], options);
          }};
}

Call mean_grad(const Array& dy, const gk::MeanOptions& options, const Dims& dx_shape) {
  return {"mean_grad" + describe(options),
          {&dy},
          {{dy.type(), dx_shape}},
          [options](Device& device, const Views& views) {
            calls::mean_grad(device, views[0], views[1], options);
          }};
}

Call diagonal(const Array& x, const gk::DiagonalOptions& options, const Dims& y_shape) {
  return {"diagonal" + describe(options),
          {&x},
          {{x.type(), y_shape}},
          [options](Device& device, const Views& views) {
            calls::diagonal(device, views[0], views[1], options);
          },
          /*only_copies=*/true};
}

Call diagonal_grad(const Array& dy, const gk::DiagonalOptions& options, const Dims& dx_shape) {
  return {"diagonal_grad" + describe(options),
          {&dy},
          {{dy.type(), dx_shape}},
          [options](Device& device, const Views& views) {
            calls::diagonal_grad(device, views[0], views[1], options);
          },
          /*only_copies=*/true};
}

Call eigh(const Array& a, gk::Uplo uplo, Status status) {
  const Call call{"eigh" + describe(uplo),
                  {&a},
                  {{info(a.type()).real, eigenvalue_shape(a)}, {a.type(), a.shape()}},
                  [uplo](Device& device, const Views& views) {
                    calls::eigh(device, views[0], views[1], views[2], {uplo, status_view(views)});
                  }};
  return with_status(call, a, status);
}

Call eigvalsh(const Array& a, gk::Uplo uplo, Status status) {
  const Call call{"eigvalsh" + describe(uplo),
                  {&a},
                  {{info(a.type()).real, eigenvalue_shape(a)}},
                  [uplo](Device& device, const Views& views) {
                    calls::eigvalsh(device, views[0], views[1], {uplo, status_view(views)});
                  }};
  return with_status(call, a, status);
}

Call eigvalsh_grad(const Array& v, const Array& dw) {
  return {
      "eigvalsh_grad", {&v, &dw}, {{v.type(), v.shape()}}, [](Device& device, const Views& views) {
        calls::eigvalsh_grad(device, views[0], views[1], views[2]);
      }};
}

Call eigh_grad(const Array& w, const Array& v, const Array& dw, const Array& dv, double broadening,
               Status status) {
  const Call call{"eigh_grad, broadening " + testing::PrintToString(broadening),
                  {&w, &v, &dw, &dv},
                  {{v.type(), v.shape()}},
                  [broadening](Device& device, const Views& views) {
                    calls::eigh_grad(device, views[0], views[1], views[2], views[3], views[4],
                                     {broadening, status_view(views)});
                  }};
  return with_status(call, v, status);
}

Call eigvalsh_jvp(const Array& v, const Array& ta) {
  return {"eigvalsh_jvp",
          {&v, &ta},
          {{info(v.type()).real, eigenvalue_shape(v)}},
          [](Device& device, const Views& views) {
            calls::eigvalsh_jvp(device, views[0], views[1], views[2]);
          }};
}

Call eigh_jvp(const Array& w, const Array& v, const Array& ta, double broadening, Status status) {
  const Call call{"eigh_jvp, broadening " + testing::PrintToString(broadening),
                  {&w, &v, &ta},
                  {{w.type(), w.shape()}, {v.type(), v.shape()}},
                  [broadening](Device& device, const Views& views) {
                    calls::eigh_jvp(device, views[0], views[1], views[2], views[3], views[4],
                                    {broadening, status_view(views)});
                  }};
  return with_status(call, v, status);
}

Call matrix_function(const Array& a, const Function& f, Eigenpairs eigenpairs, gk::Uplo uplo,
                     Status status) {
  const bool all = eigenpairs == Eigenpairs::wanted;
  Call call{"matrix_function " + name_of(f) + describe(uplo),
            {&a},
            {{a.type(), a.shape()}},
            [=](Device& device, const Views& views) {
              const gk::EighOptions options{uplo, status_view(views)};
              if (!all) return calls::matrix_function(device, views[0], views[1], f, options);
              calls::matrix_function(device, views[0], views[1], views[2], views[3], f, options);
            }};
  if (all) {
    call.outputs.push_back({info(a.type()).real, eigenvalue_shape(a)});
    call.outputs.push_back({a.type(), a.shape()});
  }
  return with_status(call, a, status);
}

Call matrix_function_grad(const Array& w, const Array& v, const Array& dout, const Function& f,
                          Status status) {
  const Call call{"matrix_function_grad " + name_of(f),
                  {&w, &v, &dout},
                  {{v.type(), v.shape()}},
                  [f](Device& device, const Views& views) {
                    calls::matrix_function_grad(device, views[0], views[1], views[2], views[3], f,
                                                {status_view(views)});
                  }};
  return with_status(call, v, status);
}

}  // namespace test
