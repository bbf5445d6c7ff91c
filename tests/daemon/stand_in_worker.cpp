// A worker whose module is an order: crash, hang, hog, babble, forge, reject, gated, nothing or sample.
// One that ends in "nest" gives the sample, with the newest tuning's choices as its host_ir. Anything else
// gives an artifact whose host_ir is the module. Each run appends its process id and its TMPDIR to
// $STAND_IN_FOLDER/runs.
#include "proto/frame.h"
#include "proto/request.h"
#include "proto/tuning.h"
#include "support/environment.h"
#include "tests/proto/sample.h"
#include "tests/support/scratch.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>

using namespace perch;
using namespace perch::test;

namespace {

void sign_in() {
  must(write_file(variable("TMPDIR") + "/litter", "x"));
  if (std::FILE* runs = std::fopen((variable("STAND_IN_FOLDER") + "/runs").c_str(), "a")) {
    std::fprintf(runs, "%d %s\n", getpid(), variable("TMPDIR").c_str());
    std::fclose(runs);
  }
}

CompileReply obey(const CompileRequest& request, const std::vector<Tuning>& tunings,
                  std::vector<std::string> arguments) {
  const std::string& order = request.module;
  if (order == "crash" || (!tunings.empty() && tunings[0].choices == "crash")) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::fputs("assertion failed\nstack dump\n", stderr);
    std::abort();
  }
  const std::string hoard(order == "hog" ? 96 << 20 : 0, 'x');
  if (order == "hang" || order == "hog")
    sleep(60);
  if (order.starts_with("gated"))
    eventually([] { return exists(variable("STAND_IN_FOLDER") + "/gate"); });
  if (order == "babble")
    static_cast<void>(write(STDOUT_FILENO, "hello", 5));
  if (order == "forge")
    return {.status = CompileStatus::compiled, .artifact = "not an artifact"};
  if (order == "reject")
    return {.status = CompileStatus::rejected, .error = "not\nIR"};

  Artifact artifact{.unchanged = std::move(arguments), .host_ir = order + hoard};
  if (order == "sample")
    artifact = sample_artifact();
  if (order.ends_with("nest")) {
    artifact = sample_artifact();
    artifact.host_ir = tunings.empty() ? "untuned" : tunings[0].choices;
  }
  if (order == "nothing")
    artifact.remarks = {sample_artifact().remarks[1]};
  return {.status = CompileStatus::compiled, .artifact = encode(artifact)};
}

} // namespace

int main(int argc, char** argv) {
  const CompileRequest request = must(read_frame(STDIN_FILENO).and_then(decode_request));
  const TuningChange known = must(read_frame(STDIN_FILENO).and_then(decode_tuning_change));
  sign_in();
  return write_frame(STDOUT_FILENO, encode(obey(request, known.store, {argv + 1, argv + argc}))) ? 0 : 1;
}
