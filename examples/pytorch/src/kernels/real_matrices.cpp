#include "run.hpp"

namespace gradkern_torch {

template void run(Here&, const Matrices::Call<float>&);
template void run(Here&, const Matrices::Call<double>&);

}  // namespace gradkern_torch
