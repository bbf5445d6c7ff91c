#include "cache/key.h"

#include <gtest/gtest.h>

#include <set>

namespace perch::test {
namespace {

TEST(Key, EveryFieldChangesIt) {
  const std::vector<CompileOptions> variants{{},
                                             {.entry_points = {"ab"}},
                                             {.entry_points = {"a", "b"}},
                                             {.entry_points = {""}},
                                             {.cpu_level = "x86-64-v3"},
                                             {.cache_class = "none"},
                                             {.gpu_arch = "sm_90"},
                                             {.libdevice = "none"},
                                             {.force = true},
                                             {.exact_math = true},
                                             {.reassociate = true},
                                             {.choices = "[]"},
                                             {.schedules = "[]"},
                                             {.keep_jscop = true},
                                             {.embed = true},
                                             {.tunings = "rows"},
                                             {.keep_host_ir = true}};
  std::set<Key> keys{compute_key("other module", {})};
  for (const CompileOptions& options : variants)
    keys.insert(compute_key("module", options));
  EXPECT_EQ(keys.size(), variants.size() + 1);
}

TEST(Key, EntryPointsAreASet) {
  EXPECT_EQ(compute_key("m", {.entry_points = {"a", "b"}}),
            compute_key("m", {.entry_points = {"b", "a", "b"}}));
}

} // namespace
} // namespace perch::test
