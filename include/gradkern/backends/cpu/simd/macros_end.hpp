// No include guard: see macros.hpp.
#undef GRADKERN_X86
#undef GRADKERN_NEON
#undef GRADKERN_FAST_MATH
