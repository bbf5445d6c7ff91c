#pragma once

#include "client/courier/courier.h"
#include "support/environment.h"
#include "tests/support/scratch.h"

#include <gmock/gmock.h>
#include <perch/perch.hpp>

#include <unistd.h>

namespace perch::test {

/// One cache and one real daemon serve all the tests. While the file "closed" exists, no compile ends.
class SharedDaemon : public testing::Environment {
public:
  static inline const Scratch* scratch = nullptr;

  void SetUp() override {
    scratch = &folder_;
    for (const std::string& entry : copy_environment())
      if (entry.starts_with("PERCH_"))
        unsetenv(entry.substr(0, entry.find('=')).c_str());
    const std::string linker = folder_.add(
        "linker",
        "#!/bin/sh\nwhile [ -e \"$(dirname \"$0\")/closed\" ]; do sleep 0.02; done\nexec ld \"$@\"\n");
    setenv("PERCH_CACHE_DIR", (folder_ / "cache").c_str(), 1);
    setenv("PERCH_LINKER", linker.c_str(), 1);
    setenv("PERCH_PTXAS", "none", 1);
    setenv("PERCH_DEVICE", "cpu", 1);
    setenv("PERCH_FORCE", "1", 1);
  }

  void TearDown() override {
    static_cast<void>(control_through_courier(daemon_address_from_environment(), "stop"));
  }

private:
  Scratch folder_;
};

/// Holds back every compile until it is opened.
struct Gate {
  Gate() = default;
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }
  void open() const { unlink(path.c_str()); }

  std::string path = SharedDaemon::scratch->add("closed");
};

/// `void NAME(ptr a, i64 n)`, which stores i * step in a[i]. `before` and `after` surround the loop, and
/// `before` must define %step.
inline std::string filler(const std::string& name, const std::string& before = "%step = add i64 0, 3",
                          const std::string& after = "", const std::string& linkage = "") {
  return "define " + linkage + " void @" + name + "(ptr %a, i64 %n) {\nentry:\n" + before + R"(
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %at = getelementptr inbounds i64, ptr %a, i64 %i
  %value = mul nsw i64 %i, %step
  store i64 %value, ptr %at
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
)" + after +
         "\n  ret void\n}\n";
}

using Fill = void(std::int64_t*, std::int64_t);

/// The step that a function from `filler` uses, or -1 if its results are wrong.
inline std::int64_t step_of(Fill* function) {
  std::vector<std::int64_t> values(100, -1);
  function(values.data(), 100);
  for (std::int64_t i = 0; i < 100; ++i)
    if (values[i] != i * values[1])
      return -1;
  return values[1];
}

} // namespace perch::test
