// The simulator as a driver from before CUDA 12: it has no graph functions, and the first cuEventElapsedTime.
#include "client/cuda/driver.h"

#include <dlfcn.h>

namespace {

using namespace perch::cuda;

template <typename Signature, const char* Name>
struct Forward;

template <const char* Name, typename... Parameters>
struct Forward<Status(Parameters...), Name> {
  static Status call(Parameters... arguments) {
    static void* const function = dlsym(dlopen(PERCH_SIMULATOR, RTLD_NOW), Name);
    return reinterpret_cast<Status (*)(Parameters...)>(function)(arguments...);
  }
};

} // namespace

// An indirect function takes its parameters from whatever its resolver gives.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PERCH_FORWARD(name, documented, symbol, parameters)                                                  \
  constexpr char name##_symbol[] = #symbol;                                                                  \
  extern "C" void* find_##name() {                                                                           \
    return reinterpret_cast<void*>(Forward<Status parameters, name##_symbol>::call);                         \
  }                                                                                                          \
  extern "C" [[gnu::visibility("default"), gnu::ifunc("find_" #name)]] Status symbol parameters;
#define PERCH_FORWARD_OLD(name, documented, symbol, parameters)                                              \
  PERCH_FORWARD(name, documented, documented, parameters)
// NOLINTEND(bugprone-macro-parentheses)

PERCH_CUDA_FUNCTIONS(PERCH_FORWARD)
PERCH_CUDA_RENAMED_FUNCTIONS(PERCH_FORWARD_OLD)
