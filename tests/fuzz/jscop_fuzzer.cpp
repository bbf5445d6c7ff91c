// The input is tried as a jscop file, and as one of the sets or maps that such a file holds.
#include "daemon/compiler/jscop/file.h"
#include "daemon/compiler/jscop/notation.h"
#include "tests/fuzz/fuzz.h"

#include <algorithm>

/// isl's parser leaks when it gives up. A worker does not live long enough to mind.
extern "C" const char* __asan_default_options() { // NOLINT(bugprone-reserved-identifier, readability-*)
  return "detect_leaks=0";
}

namespace perch::fuzz {
namespace {

using namespace compiler;
using namespace compiler::jscop;

constexpr unsigned long operations = 20'000;
constexpr std::size_t longest_notation = 400;

/// A nest with the parameters n and m, and nothing else.
struct Reader {
  Reader() {
    nest.isl.reset(isl_ctx_alloc(), [](isl_ctx*) {});
    nest.watchdog = std::make_unique<Watchdog>(nest.isl);
    nest.parameters.resize(2);
    for (Parameter& parameter : nest.parameters)
      parameter.bits = 32;
    site.parameter_names = {"n", "m"};
    notation.emplace(nest, site);
  }

  Nest nest;
  Site site;
  std::optional<Notation> notation;
};

/// What is read can be written, and if it is read again it is the same.
void check_notation(const std::string& text) {
  static const Reader reader;
  const Notation& notation = *reader.notation;
  within_quota(reader.nest.isl.get(), operations, [&] {
    if (const Result<isl::set> set = notation.read_set(text))
      if (const Result<isl::set> again = notation.read_set(notation.write(*set)))
        require(!again->is_equal(*set).is_false() || out_of_quota(set->ctx()));
    if (const Result<isl::map> map = notation.read_map(text))
      if (const Result<isl::map> again = notation.read_map(notation.write(*map)))
        require(!again->is_equal(*map).is_false() || out_of_quota(map->ctx()));
    return true;
  });
}

bool have_same_order(const Scop& a, const Scop& b) {
  return a.name == b.name && a.context == b.context &&
         std::ranges::equal(a.statements, b.statements, [](const auto& x, const auto& y) {
           return x.name == y.name && x.schedule == y.schedule && x.domain == y.domain &&
                  (!x.accesses || x.accesses == y.accesses);
         });
}

} // namespace

void check(std::string_view input) {
  if (input.size() <= longest_notation)
    check_notation(std::string(input));
  const Result<std::vector<Scop>> scops = parse(input);
  if (!scops)
    return require(!scops.error().empty());
  const std::string text = print(*scops);
  const Result<std::vector<Scop>> again = parse(text);
  require(again && std::ranges::equal(*scops, *again, have_same_order) && print(*again) == text);
  require(parse("\xEF\xBB\xBF" + text).has_value());
}

std::vector<std::string> seeds() {
  const std::string domain = "[n, m] -> { S0[i0, i1] : 0 <= i0 < n and 0 <= i1 < m }";
  const std::string schedule =
      "[n] -> { S0[i0, i1] -> [floor(i0 / 32), i1 mod 4, -i0] : not exists e : i0 = 2e }";
  const Scop scop{
      .name = "gemm \"\xC3\xA9\"",
      .context = "[n, m] -> { : n > 0 }",
      .statements = {{"S0", schedule, domain, {{{true, "{ S0[i0, i1] -> C[i0, i1] }"}}}}, {"S1", "{ }"}},
      .arrays = {{"C", {"*", "m"}, "double"}}};
  std::string wide = "\xFF\xFE";
  for (const char c : print(std::vector{Scop{.name = "wide"}}))
    wide += {c, '\0'};
  return {print(std::vector{scop}), print(std::vector{scop, Scop()}), wide, domain, schedule};
}

} // namespace perch::fuzz
