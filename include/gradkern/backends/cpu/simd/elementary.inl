// exp, log and pow of one number.

GRADKERN_LANE float exp(float x) { return __builtin_expf(x); }
GRADKERN_LANE double exp(double x) { return __builtin_exp(x); }
GRADKERN_LANE float log(float x) { return __builtin_logf(x); }
GRADKERN_LANE double log(double x) { return __builtin_log(x); }
GRADKERN_LANE float pow(float x, float p) { return __builtin_powf(x, p); }
GRADKERN_LANE double pow(double x, double p) { return __builtin_pow(x, p); }
