// No include guard: see macros.hpp.
#undef GRADKERN_HOST_DEVICE
#undef GRADKERN_DEVICE
#undef GRADKERN_UNROLL
#undef GRADKERN_UNROLL_BY
#undef GRADKERN_PRAGMA
