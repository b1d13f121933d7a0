#pragma once

// A Call for each operation. It points to its inputs, so they must outlive it.

#include "support/fixtures/operation_test.hpp"

namespace test {

Call logcumsumexp(const Array& x, const gk::LogcumsumexpOptions& options, const Dims& y_shape);
Call logcumsumexp_grad(const Array& x, const Array& dy, const gk::LogcumsumexpOptions& options);
Call logcumsumexp_jvp(const Array& x, const Array& tx, const gk::LogcumsumexpOptions& options,
                      const Dims& ty_shape);

Call mean(const Array& x, const gk::MeanOptions& options, const Dims& y_shape);
Call mean_grad(const Array& dy, const gk::MeanOptions& options, const Dims& dx_shape);

Call diagonal(const Array& x, const gk::DiagonalOptions& options, const Dims& y_shape);
Call diagonal_grad(const Array& dy, const gk::DiagonalOptions& options, const Dims& dx_shape);

/// Whether a call asks for the status, as its last output.
enum class Status { wanted, left_out };

Call eigh(const Array& a, gk::Uplo uplo = gk::Uplo::lower, Status status = Status::wanted);
Call eigvalsh(const Array& a, gk::Uplo uplo = gk::Uplo::lower, Status status = Status::wanted);
Call eigvalsh_grad(const Array& v, const Array& dw);
Call eigh_grad(const Array& w, const Array& v, const Array& dw, const Array& dv,
               double broadening = 0, Status status = Status::wanted);
Call eigvalsh_jvp(const Array& v, const Array& ta);
Call eigh_jvp(const Array& w, const Array& v, const Array& ta, double broadening = 0,
              Status status = Status::wanted);

/// Whether matrix_function gives w and v, after `out`.
enum class Eigenpairs { wanted, left_out };

Call matrix_function(const Array& a, const Function& f,
                     Eigenpairs eigenpairs = Eigenpairs::left_out, gk::Uplo uplo = gk::Uplo::lower,
                     Status status = Status::wanted);
Call matrix_function_grad(const Array& w, const Array& v, const Array& dout, const Function& f,
                          Status status = Status::wanted);

}  // namespace test
