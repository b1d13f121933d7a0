// Built with -fno-exceptions, it must print the message and abort.

#include <gradkern/gradkern.hpp>

int main() { return gradkern::mean_shape({2, 3}, {.axes = {1, -1}}).size(); }
