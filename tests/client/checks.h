// What the test files share.
#pragma once

#include "tests/client/parts/host.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace perch::sample {

using Json = nlohmann::json;
using testing::HasSubstr;

inline Json report_of(const Host& host) {
  return Json::parse(host.report());
}

inline Json region_in(const Json& report, const std::string& function) {
  for (const Json& region : report["regions"])
    if (region["function"] == function)
      return region;
  throw std::runtime_error("the report has no region in " + function);
}

inline Json region_of(const Host& host, const std::string& function) {
  return region_in(report_of(host), function);
}

/// "cuda: 1, arrays overlap: 2"
inline std::string routes(const Json& region) {
  std::string text = "cuda: " + region["runs"]["cuda"].dump();
  std::uint64_t original = 0;
  for (const auto& [reason, count] : region["fallbacks"].items()) {
    text += ", " + reason + ": " + count.dump();
    original += count.get<std::uint64_t>();
  }
  EXPECT_EQ(region["runs"]["original"], original);
  return text;
}

inline std::string routes(const Host& host, const std::string& function) {
  return routes(region_of(host, function));
}

} // namespace perch::sample
