#include "support/host_cpu.h"

#include <cpuid.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstddef>

// glibc's header is written for C.
#define _Bool bool // NOLINT(bugprone-reserved-identifier)
extern "C" {
#include <sys/platform/x86.h>
}

namespace perch {
namespace {

constexpr std::array levels{"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};

// glibc has read CPUID already. Asking again would trap to the hypervisor in a virtual machine.
template <typename... Features>
bool active(Features... features) {
  return (x86_cpu_active(features) && ...);
}

std::size_t highest_level() {
  if (!active(x86_cpu_CMPXCHG16B, x86_cpu_LAHF64_SAHF64, x86_cpu_POPCNT, x86_cpu_SSE3, x86_cpu_SSSE3,
              x86_cpu_SSE4_1, x86_cpu_SSE4_2))
    return 0;
  if (!active(x86_cpu_AVX, x86_cpu_AVX2, x86_cpu_BMI1, x86_cpu_BMI2, x86_cpu_F16C, x86_cpu_FMA, x86_cpu_LZCNT,
              x86_cpu_MOVBE))
    return 1;
  if (!active(x86_cpu_AVX512F, x86_cpu_AVX512BW, x86_cpu_AVX512CD, x86_cpu_AVX512DQ, x86_cpu_AVX512VL))
    return 2;
  return 3;
}

std::string rounded_size(int name) {
  const long bytes = sysconf(name);
  return std::to_string(bytes > 0 ? std::bit_floor(static_cast<unsigned long>(bytes)) / 1024 : 0) + "k";
}

} // namespace

std::string host_cpu_level() {
  return levels[highest_level()];
}

bool host_supports(const std::string& level) {
  for (std::size_t i = 0; i <= highest_level(); ++i)
    if (level == levels[i])
      return true;
  return false;
}

std::string host_cpu_model() {
  std::array<unsigned, 13> words{}; // The last ends the string.
  for (std::size_t i = 0; i < 12; i += 4)
    __get_cpuid(0x80000002 + i / 4, &words[i], &words[i + 1], &words[i + 2], &words[i + 3]);
  std::string model = reinterpret_cast<const char*>(words.data());
  model.erase(0, model.find_first_not_of(' ')).erase(model.find_last_not_of(' ') + 1);
  return model.empty() ? "unnamed" : model;
}

std::string host_cache_class() {
  return "l1=" + rounded_size(_SC_LEVEL1_DCACHE_SIZE) + ",l2=" + rounded_size(_SC_LEVEL2_CACHE_SIZE);
}

} // namespace perch
