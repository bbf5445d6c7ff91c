// Hosts for memory_faults_test.cpp, which need a process to themselves: `memory_scenarios NAME`. Each ends
// with status 0 if all went well.
#include "tests/client/parts/host.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

using namespace perch;
using namespace perch::sample;

namespace {

bool last_error_has(const char* text) {
  return std::strstr(perch_last_error(), text) != nullptr;
}

/// Chunks, three streams, results in both kinds of memory, and a graph. Whatever fails, each answer is right.
void overlap_and_replay() {
  Host host(Settings{{"pinned-memory", "32K"}});
  host.load(artifact_with_chain());
  require(host.chains_right(1100), "chain");
  for (int round = 0; round < 3; ++round)
    require(host.adds_right(8, 2, 3, 6), "add_to_block");
  perch_trim(host.client); // Should this fail, closing tries again.
  std::fputs(host.report().c_str(), stdout);
}

/// Whatever fails, the data is right or the host is told. Prints which.
void keep_and_call() {
  Host host;
  host.load();
  std::vector<double> a = ramp(400);
  std::vector<double> expected = a;
  const auto add = [&](long offset, long pitch) {
    host.function<AddToBlock>("add_to_block")(1, 4, 6, pitch, &a[offset]);
    add_to_block(1, 4, 6, pitch, &expected[offset]);
  };
  require(perch_keep(host.client, a.data(), 3200) >= 0, "keeping");
  add(0, 20);
  add(1, 20); // Copied on the device.
  add(0, 5);  // On the CPU.
  add(0, 20);
  const bool told = perch_fetch(a.data(), 3200) == PERCH_DATA_LOST;
  require(told || a == expected, "the data is stale");
  std::fputs(told ? "told" : "right", stdout);

  // The host starts again from data of its own.
  perch_check();
  std::ranges::copy(expected, a.begin());
  perch_changed(a.data(), 3200);
  add(0, 20);
  require(perch_unkeep(a.data()) == PERCH_DATA_LOST ? !told : a == expected, "starting again");
}

/// Loads a kernel that faults.
Scale* broken_scale(Host& host) {
  Artifact broken = artifact();
  edit_ptx(broken, "scale", "st.global.f64 [%t]", "st.global.f64 [%t+80000000]");
  host.load(broken);
  return host.function<Scale>("scale");
}

void device_dies() {
  Host host;
  Scale* const scale = broken_scale(host);
  std::vector<double> newer = ramp(100);
  std::vector<double> same = ramp(100);
  std::vector<double> to(100, -1);
  require(perch_keep(host.client, newer.data(), 800) == PERCH_OK &&
              perch_keep(host.client, same.data(), 800) == PERCH_OK,
          "keeping");
  host.function<AddToBlock>("add_to_block")(1, 4, 6, 10, newer.data());

  scale(100, to.data(), same.data());
  require(to[99] == 297 && perch_check() == PERCH_OK, "a call whose data the host has");
  scale(100, to.data(), newer.data());
  require(perch_fetch(same.data(), 800) == PERCH_DATA_LOST, "fetching after a failed call");
  require(to[11] == 33 && perch_check() == PERCH_DATA_LOST && last_error_has("device lost"),
          "a call on lost data");
  require(perch_fetch(same.data(), 800) == PERCH_OK, "fetching what the host has");
  require(perch_fetch(newer.data(), 800) == PERCH_DATA_LOST && last_error_has("device lost"),
          "fetching lost data");
  require(perch_unkeep(newer.data()) == PERCH_DATA_LOST && perch_unkeep(same.data()) == PERCH_OK,
          "unkeeping");
  require(host.scales_right(10) && perch_check() == PERCH_OK, "afterwards");
}

void fault_in_place(bool managed) {
  Host host;
  Scale* const scale = broken_scale(host);
  const GpuMemory to(ramp(100), managed);
  require(perch_keep(host.client, to.data(), to.bytes()) == PERCH_OK, "keeping");
  scale(100, to.data(), ramp(100).data());
  require(perch_check() == PERCH_DATA_LOST && last_error_has("ILLEGAL_ADDRESS") &&
              last_error_has("written part"),
          "the call");
  scale(100, to.data(), ramp(100).data());
  require(perch_check() == PERCH_DATA_LOST && last_error_has("device lost"), "the next call");
}

void fork_with_kept_memory() {
  Host host;
  host.load();
  std::vector<double> a = ramp(200);
  std::vector<double> expected = a;
  const auto add = host.function<AddToBlock>("add_to_block");
  require(perch_keep(host.client, a.data(), 1600) == PERCH_OK, "keeping");
  add(1, 4, 6, 10, a.data());
  add_to_block(1, 4, 6, 10, expected.data());
  const pid_t child = fork();
  if (child == 0) {
    add(1, 4, 6, 10, &a[100]);
    require(a[111] == 223 && perch_check() == PERCH_OK, "a call on data that the child has");
    add(1, 4, 6, 10, a.data());
    require(a[11] == 11 && perch_check() == PERCH_DATA_LOST && last_error_has("forked child"),
            "a call on data that it lacks");
    require(perch_unkeep(a.data()) == PERCH_DATA_LOST, "unkeeping in the child");
    _exit(0);
  }
  int status = -1;
  require(waitpid(child, &status, 0) == child && status == 0, "the child");
  require(perch_unkeep(a.data()) == PERCH_OK && a == expected && simulated("violations") == 0, "the parent");
}

void old_artifact() {
  Host host;
  Artifact old = artifact();
  old.native = read_file(PERCH_OLD_NATIVE).value();
  const std::vector<double> a = ramp(10);
  require(perch_keep(host.client, a.data(), 80) == PERCH_OK, "keeping");
  require(host.try_load(old) == PERCH_UNAVAILABLE && last_error_has("kept memory"),
          "loading while memory is kept");
  require(perch_unkeep(a.data()) == PERCH_OK, "unkeeping");
  host.load(old);
  require(host.scales_right(10) && simulated("launches") == 1, "a call");
  require(perch_keep(host.client, a.data(), 80) == PERCH_UNAVAILABLE && last_error_has("earlier Perch"),
          "keeping after loading");
}

/// The device has room for one call's arrays, but not beside the pooled ones of the call before.
void tight_device() {
  Host host(Settings{{"device-pool", "1M"}});
  host.load();
  require(host.scales_right(500) && host.scales_right(1000) && host.scales_right(300), "the calls");
  std::fputs(host.report().c_str(), stdout);
}

} // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{{"overlap_and_replay", overlap_and_replay},
                                                    {"keep_and_call", keep_and_call},
                                                    {"device_dies", device_dies},
                                                    {"fault_in_device_memory", [] { fault_in_place(false); }},
                                                    {"fault_in_managed_memory", [] { fault_in_place(true); }},
                                                    {"fork_with_kept_memory", fork_with_kept_memory},
                                                    {"old_artifact", old_artifact},
                                                    {"tight_device", tight_device}};
  scenarios.at(argc > 1 ? argv[1] : "")();
}
