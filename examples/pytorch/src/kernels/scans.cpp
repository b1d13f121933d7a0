#include "run.hpp"

namespace gradkern_torch {

template void run(Here&, const Scans::Call<gk::float16>&);
template void run(Here&, const Scans::Call<gk::bfloat16>&);
template void run(Here&, const Scans::Call<float>&);
template void run(Here&, const Scans::Call<double>&);

}  // namespace gradkern_torch
