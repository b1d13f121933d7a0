#include "run.hpp"

namespace gradkern_torch {

template void run(Here&, const Matrices::Call<std::complex<float>>&);
template void run(Here&, const Matrices::Call<std::complex<double>>&);

}  // namespace gradkern_torch
