#include "run.hpp"

namespace gradkern_torch {

template void run(Here&, const Means::Call<gk::float16>&);
template void run(Here&, const Means::Call<gk::bfloat16>&);
template void run(Here&, const Means::Call<float>&);
template void run(Here&, const Means::Call<double>&);
template void run(Here&, const Means::Call<std::complex<float>>&);
template void run(Here&, const Means::Call<std::complex<double>>&);
template void run(Here&, const Diagonals::Call<Word<1>>&);
template void run(Here&, const Diagonals::Call<Word<2>>&);
template void run(Here&, const Diagonals::Call<Word<4>>&);
template void run(Here&, const Diagonals::Call<Word<8>>&);
template void run(Here&, const Diagonals::Call<Word<16>>&);

}  // namespace gradkern_torch
