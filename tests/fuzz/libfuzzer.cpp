#include "support/files.h"
#include "tests/fuzz/fuzz.h"

#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)

/// Writes the seeds into $PERCH_FUZZ_SEEDS, before libFuzzer reads its corpus.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  int number = 0;
  if (const char* folder = std::getenv("PERCH_FUZZ_SEEDS"))
    for (const std::string& seed : perch::fuzz::seeds())
      perch::fuzz::require(
          perch::write_file(std::string(folder) + "/seed-" + std::to_string(++number), seed).has_value());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  perch::fuzz::check({reinterpret_cast<const char*>(data), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
