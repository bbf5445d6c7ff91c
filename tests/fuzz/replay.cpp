// Checks a fuzzer's seeds, each also cut short and with a byte changed, and then any files that are named.
#include "support/files.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char** argv) {
  using namespace perch::fuzz;
  constexpr std::size_t most_places = 300; // In each seed.
  const std::vector<std::string> all = seeds();
  require(!all.empty());
  for (const std::string& seed : all) {
    check(seed);
    for (std::size_t at = 0; at < seed.size(); at += seed.size() / most_places + 1) {
      check(std::string_view(seed).substr(0, at));
      for (const int bits : {0x01, 0x80}) {
        std::string changed = seed;
        changed[at] = static_cast<char>(changed[at] ^ bits);
        check(changed);
      }
    }
  }
  for (int i = 1; i < argc; ++i) {
    const perch::Result<std::string> input = perch::read_file(argv[i]);
    require(input.has_value());
    check(*input);
  }
  return 0;
}
